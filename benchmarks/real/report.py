"""Print rows, and sum them up. A row's first runtime is the subject, and the rest its peers."""

from collections import defaultdict
from statistics import geometric_mean

VERDICTS = {True: "ok", False: "WRONG", None: "-"}


def ratio(row, figure):
    """The faster peer's time over the subject's. A peer counts even where its result is wrong."""
    subject, *peers = row.values()
    times = [peer[figure] for peer in peers if figure in peer]
    return min(times) / subject[figure] if times and figure in subject else None


def failures(table):
    subjects = {name: next(iter(row.values())) for name, row in table.items()}
    return [name for name, cell in subjects.items() if cell.get("is_right", False) is False]


def print_heading(labels):
    columns = "".join(f"{label:>9}" for label in labels) + f"{'ratio':>8}"
    print(f"{'':24}{'steady, ms':>{len(columns)}} |{'cold, s':>{len(columns)}} |{'warm':>8} |")
    print(f"{'':24}{columns} |{columns} |{'ratio':>8} | result")


def print_rows(table):
    for name, row in table.items():
        verdicts = (VERDICTS[c["is_right"]] if "is_right" in c else "FAILED" for c in row.values())
        steady = _times(row, "steady", 1e3) + _lead(row, "steady")
        cold = _times(row, "cold", 1) + _lead(row, "cold")
        print(f"{name:24}{steady} |{cold} |{_lead(row, 'warm')} |", *verdicts, flush=True)
        for label, cell in row.items():
            if "error" in cell:
                print(f"    {label}: {cell['error']}")


def print_summary(table):
    for figure in ("steady", "cold", "warm"):
        ratios = {name: lead for name, row in table.items() if (lead := ratio(row, figure))}
        if not ratios:
            continue
        by_base = defaultdict(list)
        for name, lead in ratios.items():
            by_base[name.split("/")[0]].append(lead)
        bases = {base: geometric_mean(leads) for base, leads in by_base.items()}
        behind = {name: ratios[name] for name in sorted(ratios, key=ratios.get) if ratios[name] < 1}
        print(f"\n{figure}: {geometric_mean(ratios.values()):.2f}x over {len(ratios)} rows")
        print(f"    {geometric_mean(bases.values()):.2f}x by code base: {_listed(bases)}")
        print(f"    {len(behind)} behind: {_listed(behind) or 'none'}")
    if failed := failures(table):
        print(f"\nFailed or wrong: {', '.join(failed)}")


def _times(row, figure, scale):
    return "".join(
        f"{c[figure] * scale:9.2f}" if figure in c else f"{'-':>9}" for c in row.values()
    )


def _lead(row, figure):
    return f"{lead:7.2f}x" if (lead := ratio(row, figure)) else f"{'-':>8}"


def _listed(ratios):
    return ", ".join(f"{name} {lead:.2f}" for name, lead in ratios.items())
