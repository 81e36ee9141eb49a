from . import bench as bench
from . import causality as causality
from . import checks as checks
from . import conformance as conformance
from . import holdout as holdout
from . import io as io
from . import models as models
from . import walkforward as walkforward
from ._errors import CheckFailed as CheckFailed
from ._parallel import cluster as cluster
from ._verdict import Check as Check
from ._verdict import Estimate as Estimate
from ._verdict import Finding as Finding
from ._verdict import Report as Report
from ._verdict import Status as Status
from .bench import validate_benchmark as validate_benchmark
from .causality import validate_causality as validate_causality
from .conformance import validate_estimator as validate_estimator
from .holdout import validate_strategy as validate_strategy
from .tabular._checks import validate_model as validate_model
from .tabular._core.model import Predictions as Predictions
from .tabular._files import validate_model_files as validate_model_files
from .tabular._suite.dataset import DataSet as DataSet
from .tabular._suite.result import ValidationResult as ValidationResult
from .tabular._suite.result import get_data_info as get_data_info
from .tabular._suite.suite import TestSuite as TestSuite

__version__: str
