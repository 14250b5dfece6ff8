"""The names under which a table model's terms are read."""

from quadlearn.columns.date_rules import DateRule
from quadlearn.columns.rules import CategoryRule
from quadlearn.estimators.table.encoder import TableEncoder
from quadlearn.inspection.columns import Naming


def column_namings(encoder: TableEncoder) -> list[Naming]:
    namings = [] if encoder.rules_ else list(map(Naming, encoder.get_feature_names_out()))
    for rule in encoder.rules_:
        if isinstance(rule, DateRule):
            namings += [Naming(rule.name, part=kind) for kind in rule.kinds]
        elif isinstance(rule, CategoryRule):
            levels = (name.removeprefix(f"{rule.name}=") for name in rule.feature_names())
            namings.append(Naming(rule.name, tuple(levels)))
        elif rule.width:
            namings.append(Naming(rule.name))
    return namings
