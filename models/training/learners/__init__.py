"""Each learner, with the settings that tuning tries. No paper prints its grid, so these are ours."""

from models.training.learners import boosting, classifiers, cox
from models.training.learners.fit import Learner

_TREES = ({"depth": 1, "trees": 250}, {"depth": 2, "trees": 100}, {"depth": 2, "trees": 250})
_COEFFICIENT = "absolute coefficient per SD"

LEARNERS = {
    "logistic": Learner(
        "Logistic regression", classifiers.logistic, [{"C": c} for c in (1, 0.1, 0.01)], _COEFFICIENT, is_linear=True
    ),
    "forest": Learner("Random forest", classifiers.forest, [{"depth": 4}, {"depth": 9}], "Gini decrease"),
    "boosting": Learner("Gradient boosting", boosting.boosted_logistic, _TREES, "total gain"),
    "svm": Learner(
        "Support vector machine",
        classifiers.svm,
        [{"gamma": gamma, "C": c} for gamma in (0.05, 0.3) for c in (0.05, 1)],
        "mean effect of one SD",
    ),
    "network": Learner(
        "Neural network",
        classifiers.network,
        [{"units": 8, "decay": 30}, {"units": 8, "decay": 5}, {"units": 24, "decay": 15}],
        "Olden's connection weights",
    ),
    "boosted-cox": Learner("Boosted Cox", boosting.boosted_cox, _TREES, "total gain"),
    "cox": Learner("Cox regression", cox.cox, [{"ridge": 1}, {"ridge": 20}], _COEFFICIENT, is_linear=True),
    "neural-cox": Learner(
        "Neural Cox (DeepSurv)",
        cox.neural_cox,
        [{"units": 8, "decay": 20}, {"units": 8, "decay": 5}],
        "Olden's connection weights",
    ),
}
