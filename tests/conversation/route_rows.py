from tests.records.route_rows import CONTENT, build_row

ROWS = [
    build_row(f"GET {CONTENT}/conversation?text=exact", "viewer"),
    build_row(f"GET {CONTENT}/entries?start=1", "viewer"),
    build_row(f"GET {CONTENT}/part?path=turn0&start=0", "viewer"),
]
