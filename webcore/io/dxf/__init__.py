"""AutoCAD DXF files."""
