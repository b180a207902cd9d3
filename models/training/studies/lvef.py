"""`lvef-reduced`: selection redone in each fold, beside the two fixed lists that the paper reports."""

from models.training.screening import correlations, inflation, univariate
from models.training.selection import select
from models.training.studies.study import Split, Study


def study(split: Split) -> Study:
    recipe, training, names = split.procedure.recipe, split.training, list(split.trained.inputs)
    if split.test is None:
        correlation = correlations(names, training.filled_from(training), recipe)
        screened = {
            name: univariate(name, training, recipe)._asdict() | {"vif": factor}
            for name, factor in zip(names, inflation(correlation), strict=True)
        }
        return Study(findings={"screening": screened, "correlation": correlation.round(3).tolist()})

    risks = {"selected-once": split.comparator("logistic", split.selected_on_all)}
    if not split.trained.selected:
        risks["selected-in-folds"] = split.comparator("logistic", select(recipe, training, split.procedure.seed))
    elif paper := [need.name for need in recipe.needs if need.name in training.needs]:
        risks["paper-inputs"] = split.comparator("logistic", paper)
    return Study(risks)
