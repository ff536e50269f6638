"""Grasshopper's solver: wires, data matching, expiry and scheduled solutions."""

import sys
import time
from collections import OrderedDict

from data_trees import Tree, convert_by_hint, wrap_goo
from dotnet import TEXT_TYPES, Collection, Guid, Interface, StrictObject, check_argument_types, create_enum

IS_RHINO_8 = sys.version_info[0] == 3
GH_RuntimeMessageLevel = create_enum("GH_RuntimeMessageLevel", "Blank Remark Warning Error")
GH_SolutionPhase = create_enum("GH_SolutionPhase", "Blank Computing Computed")
Levels, Phases = GH_RuntimeMessageLevel, GH_SolutionPhase


class Structure(StrictObject):
    def __init__(self, branches):
        items = [item for branch in branches.values() for item in branch]
        self._set_attributes(_goos=[None if item is None else wrap_goo(item, IS_RHINO_8) for item in items])

    @check_argument_types(bool)
    def AllData(self, skip_nulls):
        return Collection([goo for goo in self._goos if goo is not None or not skip_nulls])


class GH_DocumentObject(StrictObject):
    pass


class Parameter(GH_DocumentObject):
    def __init__(self, name, hint, access, sources):
        self._set_attributes(
            NickName=name, VolatileData=Structure({}), _hint=hint, _access=access, _sources=sources
        )

    @property
    def SourceCount(self):
        return len(self._sources)

    def _collect_data(self, document):
        branches = OrderedDict()
        for source in self._sources:
            for path, items in document._get_source_data(source).items():
                branches.setdefault(path, []).extend(items)
        self._set_attributes(VolatileData=Structure(branches))
        return [
            (path, [convert_by_hint(item, self._hint) for item in items]) for path, items in branches.items()
        ]


class Parameters(StrictObject):
    def __init__(self, inputs):
        self._set_attributes(Input=Collection(inputs))


class GH_Component(GH_DocumentObject):
    settable = {"Message": TEXT_TYPES}

    def __init__(self, document, component_spec):
        self._set_attributes(
            Name=component_spec["name"],
            NickName=component_spec["name"],
            InstanceGuid=Guid(component_spec["id"]),
            Params=Parameters([Parameter(*port) for port in component_spec["inputs"]]),
            Locked=False,
            Message="",
            Phase=Phases.Blank,
            _document=document,
            _outputs=component_spec["outputs"],
            _code=compile(component_spec["script"].encode("ascii"), "<component>", "exec"),
            _scope={},
            _messages=[],
            _seconds=0.0,
        )

    @property
    def RuntimeMessageLevel(self):
        levels = [level for level, _ in self._messages]
        return next(
            (level for level in (Levels.Error, Levels.Warning, Levels.Remark) if level in levels),
            Levels.Blank,
        )

    def OnPingDocument(self):
        return self._document

    @check_argument_types(GH_DocumentObject)
    def DependsOn(self, potential_source):
        sources = {source for port in self.Params.Input for source in port._sources}
        return any(
            component is potential_source or component.DependsOn(potential_source)
            for component in self._document._components.values()
            if sources & {instance_id for _, instance_id in component._outputs}
        )

    @check_argument_types(GH_RuntimeMessageLevel, TEXT_TYPES)
    def AddRuntimeMessage(self, level, text):
        self._messages.append((level, text))

    @check_argument_types(bool)
    def ExpireSolution(self, recompute):
        assert not recompute and not self._document._solving, "an object expired during a solution"
        self._set_attributes(Phase=Phases.Blank)
        for _, instance_id in self._outputs:
            self._document._expire_recipients(instance_id)

    def _iterate_runs(self, trees):
        """Each run's path and inputs. Shorter lists repeat their last branch or item."""
        ports = list(self.Params.Input)
        matched_trees = [tree for port, tree in zip(ports, trees) if port._access != "tree" and tree]
        longest_tree = max(matched_trees, key=len) if matched_trees else [((0,), [])]
        for index, (path, _) in enumerate(longest_tree):
            lists = [tree[min(index, len(tree) - 1)][1] if tree else [] for tree in trees]
            count = max([1] + [len(items) for port, items in zip(ports, lists) if port._access == "item"])
            for run in range(count):
                values = {}
                for port, tree, items in zip(ports, trees, lists):
                    item = items[min(run, len(items) - 1)] if items else None
                    values[str(port.NickName)] = {"tree": Tree(tree), "list": list(items), "item": item}[
                        port._access
                    ]
                yield path, (path + (run,) if count > 1 else path), values

    def _compute(self):
        self._set_attributes(Phase=Phases.Computing, _messages=[], _seconds=0.0)
        trees = [port._collect_data(self._document) for port in self.Params.Input]
        results = {instance_id: OrderedDict() for _, instance_id in self._outputs}
        for path, list_path, values in [] if self.Locked else self._iterate_runs(trees):
            scope = {} if IS_RHINO_8 else self._scope
            scope.update(values, ghenv=Environment(self))
            started = time.time()
            exec(self._code, scope)
            self._set_attributes(_seconds=self._seconds + time.time() - started)
            for name, instance_id in self._outputs:
                value = scope[name]
                if isinstance(value, Tree):
                    results[instance_id].update(value._branches)
                elif isinstance(value, (dict, Collection)):
                    raise TypeError("output %s would be unrolled" % name)
                elif isinstance(value, list):
                    assert not any(isinstance(item, (list, dict, tuple)) for item in value), name
                    results[instance_id].setdefault(list_path, []).extend(value)
                else:
                    results[instance_id].setdefault(path, []).append(value)
        self._document._data.update(results)
        self._set_attributes(Phase=Phases.Computed)


class Environment(StrictObject):
    def __init__(self, component):
        self._set_attributes(Component=component)


class GH_ScheduleDelegate(object):
    def __init__(self, callback):
        self._callback = callback


class GH_Document(StrictObject):
    GH_ScheduleDelegate = GH_ScheduleDelegate
    escape_is_down = False

    def __init__(self, instance_id, path):
        self._set_attributes(
            FilePath=path,
            DocumentID=Guid(instance_id),
            _components=OrderedDict(),
            _data={},
            _scheduled=[],
            _solving=False,
        )

    @classmethod
    def IsEscapeKeyDown(cls):
        return cls.escape_is_down

    @property
    def Objects(self):
        members = list(self._components.values())
        return Collection([Interface(member, ("Name",)) for member in members] if IS_RHINO_8 else members)

    @check_argument_types(int, GH_ScheduleDelegate)
    def ScheduleSolution(self, _milliseconds, delegate):
        self._scheduled.append(delegate)

    def _get_source_data(self, source):
        for component in self._components.values():
            if component.Phase is Phases.Blank and source in [
                instance_id for _, instance_id in component._outputs
            ]:
                component._compute()
        return self._data[source]

    def _expire_recipients(self, source):
        for component in self._components.values():
            if any(source in port._sources for port in component.Params.Input):
                component.ExpireSolution(False)

    def _solve(self):
        """One solution. Scheduled callbacks run first, as in Grasshopper."""
        delegates = self._scheduled
        self._set_attributes(_scheduled=[])
        for delegate in delegates:
            delegate._callback(self)
        self._set_attributes(_solving=True)
        try:
            for component in self._components.values():
                if component.Phase is Phases.Blank:
                    component._compute()
        finally:
            self._set_attributes(_solving=False)
