"""The immutable web, its box, its anchors and its JSON form."""

from webcore.web.anchors import apply_anchor_rule
from webcore.web.box import Box
from webcore.web.document import WebDocument
from webcore.web.struts import require_no_struts
from webcore.web.web import Web

__all__ = ["Box", "Web", "WebDocument", "apply_anchor_rule", "require_no_struts"]
