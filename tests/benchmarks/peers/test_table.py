from tests.benchmarks.peers.table import format_table


def test_each_ratio_is_of_medians_against_the_best_peer_and_a_near_miss_is_a_miss():
    results = {
        "Slow": {"save": [9], "export": [100], "failed_saves": [3]},
        "Quick": {"save": [2.39, 1, 50], "export": [300]},
        "Ours": {"save": [2], "export": [600], "size": [90]},
    }
    printed = format_table(results, "Ours")
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in printed.splitlines()]
    assert ["Save one, p50 ms", "9", "2.39", "2", "1.1x", "1.2x, missed"] in rows
    assert ["Export, rows/s", "100", "300", "600", "2.0x", "2x, met"] in rows
    assert ["Installed size, MiB", "", "", "90", "", "3x"] in rows
    assert "Slow failed 3 of its saves" in printed
