"""Every component of the tab, panel by panel."""

from ghpython.registry import analysis, design, form_finding, installation, modal, output, setup, web

COMPONENTS = (
    *setup.PANEL,
    *web.PANEL,
    installation.INSTALLATION,
    form_finding.FIND_FORM,
    *analysis.PANEL,
    modal.MODES,
    *design.PANEL,
    *output.PANEL,
)
