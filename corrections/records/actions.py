"""The console's actions on one correction or on a selection."""

from dataclasses import dataclass

from corrections.records.transitions import CHANGE_LINK_ACTION, RE_SORT_ACTION, REMOVE_ACTION


@dataclass(frozen=True)
class CorrectionAction:
    name: str
    label: str
    submit_label: str
    result_label: str
    field_names: tuple[str, ...] = ()


ACTIONS = {
    action.name: action
    for action in (
        CorrectionAction(
            "being-fixed", "Being fixed…", "Set to being fixed", "set to being fixed", ("link",)
        ),
        CorrectionAction(
            CHANGE_LINK_ACTION,
            "Change the link…",
            "Change the link",
            "given the new link",
            ("link",),
        ),
        CorrectionAction(
            RE_SORT_ACTION,
            "Hand it to someone else…",
            "Hand over",
            "handed over",
            ("sortedTo", "reason"),
        ),
        CorrectionAction("open", "Reopen…", "Reopen", "reopened", ("reason",)),
        CorrectionAction(
            "wont-fix", "Won't fix…", "Set to won't fix", "set to won't fix", ("reason",)
        ),
        CorrectionAction(REMOVE_ACTION, "Remove…", "Remove", "removed"),
    )
}
