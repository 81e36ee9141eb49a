"""The published interface: each method's parameters, in order, with their defaults."""

import inspect

import pytest

from seatrial import DataSet, TestSuite, ValidationResult

SUITE = """
__init__: dataset=None model=None models=None name='testsuite'
list:
compare_accuracy_table: train_dataset='train' test_dataset='test' metric=None
compare_fairness: group_config favorable_label=1 dataset='test' metric=None threshold=None
compare_reliability: train_dataset='test' test_dataset='test' test_size=0.5 alpha=0.1 max_depth=5
    random_state=0
compare_residual_cluster: dataset='test' response_type='abs_residual' metric=None n_clusters=10
    cluster_method='ltc' kmedoids_method='pam' sample_size=2000 n_estimators=100 max_depth=5
    random_state=0 n_repeats=10 perturb_features=None perturb_method='normal' noise_level=0.1
    alpha=0.1
compare_resilience: dataset='test' method='worst-sample' metric=None alphas=None n_clusters=10
    random_state=0
compare_robustness: dataset='test' metric=None n_repeats=10 perturb_features=None
    perturb_method='normal' noise_levels=0.1 random_state=0
compare_slicing_accuracy: features dataset='test' metric=None method='uniform' bins=10
    n_estimators=1000 threshold=None
compare_slicing_fairness: group_config features favorable_label=1 dataset='test' metric=None
    method='uniform' bins=10 n_estimators=1000 threshold=None
compare_slicing_overfit: features train_dataset='train' test_dataset='test' metric=None
    method='uniform' bins=10 n_estimators=1000 threshold=None
compare_slicing_reliability: features train_dataset='test' test_dataset='test' test_size=0.5
    method='uniform' bins=10 n_estimators=1000 threshold=None metric='width' alpha=0.1 max_depth=5
    random_state=0
compare_slicing_robustness: features dataset='test' metric=None method='uniform' bins=10
    n_estimators=1000 threshold=None n_repeats=10 perturb_features=None perturb_method='normal'
    noise_levels=0.1 random_state=0
delete_registed_test: name run_id=None
diagnose_accuracy_table: train_dataset='train' test_dataset='test' metric=None
diagnose_fairness: group_config favorable_label=1 dataset='test' metric=None threshold=None
diagnose_mitigate_unfair_binning: group_config favorable_label=1 dataset='test' metric=None
    performance_metric=None binning_features=None binning_method='uniform' bins=10
diagnose_mitigate_unfair_thresholding: group_config favorable_label=1 dataset='test' metric=None
    performance_metric=None proba_cutoff=None
diagnose_reliability: train_dataset='test' test_dataset='test' test_size=0.5 alpha=0.1 max_depth=5
    width_threshold=0.1 random_state=0
diagnose_residual_analysis: features=None use_prediction=False dataset='test' sample_size=2000
    random_state=0
diagnose_residual_cluster: dataset='test' response_type='abs_residual' metric=None n_clusters=10
    cluster_method='ltc' kmedoids_method='pam' sample_size=2000 n_estimators=100 max_depth=5
    random_state=0 n_repeats=10 perturb_features=None perturb_method='normal' noise_level=0.1
    alpha=0.1
diagnose_residual_interpret: dataset='test' n_estimators=100 max_depth=2 **xgb_kwargs
diagnose_resilience: dataset='test' method='worst-sample' metric=None alphas=None n_clusters=10
    random_state=0
diagnose_robustness: dataset='test' threshold=0.1 metric=None n_repeats=10 perturb_features=None
    perturb_method='normal' noise_levels=0.1 random_state=0
diagnose_slicing_accuracy: features=None dataset='test' metric=None method='uniform' bins=10
    n_estimators=1000 threshold=None
diagnose_slicing_fairness: group_config features=None favorable_label=1 dataset='test' metric=None
    method='uniform' bins=10 n_estimators=1000 threshold=None
diagnose_slicing_overfit: features=None train_dataset='train' test_dataset='test' metric=None
    method='uniform' bins=10 n_estimators=1000 threshold=None
diagnose_slicing_reliability: features=None train_dataset='test' test_dataset='test' test_size=0.5
    method='uniform' bins=10 n_estimators=1000 threshold=None metric='width' alpha=0.1 max_depth=5
    random_state=0
diagnose_slicing_robustness: features=None dataset='test' method='uniform' bins=10 metric=None
    n_estimators=1000 threshold=None n_repeats=10 perturb_features=None perturb_method='normal'
    noise_levels=0.1 random_state=0
diagnose_weakness_region: train_dataset='train' test_dataset='test' metric=None
    geometry_method='arf' bins=10 weak_fraction=0.2 top_n_features=10 min_count=20
    geometry_n_estimators=120 geometry_max_depth=12 geometry_min_samples_leaf=20
    geometry_num_trees=30 geometry_max_iters=10 mi_n_estimators=200 mi_max_depth=0
    mi_min_samples_leaf=10 mi_n_splits=5 random_state=0
display_test_results: testsuite_name test_list=None
explain_ale: features=None dataset='test' sample_size=5000 grid_resolution=20
    response_method='auto' random_state=0
explain_hstatistic: features=None dataset='test' sample_size=5000 percentiles=(0,1)
    grid_resolution=10 response_method='auto' random_state=0
explain_lime: dataset='test' sample_index=0 centered=True random_state=0
explain_pdp: features=None dataset='test' sample_size=5000 percentiles=(0,1) grid_resolution=20
    response_method='auto' random_state=0
explain_pfi: dataset='test' sample_size=5000 n_repeats=10 random_state=0
explain_shap: dataset='test' sample_index=0 baseline_dataset='train' baseline_sample_index=None
    baseline_sample_size=500 random_state=0
export_report: path='report.html'
get_dataset:
get_interactions:
get_main_effects:
get_model:
interpret_coef: features=None
interpret_effects: features=None dataset='test' grid_size=200
interpret_effects_moe_average: features dataset='test' grid_size=100 sample_size=5000
    random_state=0
interpret_ei: dataset='test'
interpret_fi: dataset='test'
interpret_global_tree:
interpret_llm_pc: dataset='test'
interpret_llm_profile: feature=None dataset='test'
interpret_llm_summary: dataset='test'
interpret_llm_violin: feature=None dataset='test'
interpret_local_ei: dataset='test' sample_index=0
interpret_local_fi: dataset='test' sample_index=0 centered=True
interpret_local_linear_fi: dataset='test' sample_index=0 centered=True
interpret_local_moe_weights: dataset='test' sample_index=0
interpret_local_tree: dataset='test' sample_index=0
interpret_moe_cluster_analysis: dataset='test' metric=None
list_registered_tests: name=None
load_registered_test: name run_id=None
register: name test_result register_name=None description=None tags=None run_id=None
set_dataset: dataset
set_model: model
"""
DATASET = """
load_dataframe: data
load_csv: data_path *args **kwargs
load_dataframe_train_test: train test
set_target: feature
set_task_type: task_type
set_random_split: test_ratio=0.2 shuffle=True random_state=0
set_train_idx: train_idx
set_test_idx: test_idx
set_active_features: features=None
set_inactive_features: features=None
set_sample_weight: feature
set_feature_type: feature feature_type
set_protected_data: data
set_raw_extra_data: name data
summary: dataset='main'
data_drift_test: dataset1='train' dataset2='test' sample_idx1=None sample_idx2=None name1=None
    name2=None distance_metric='PSI' psi_method='uniform' psi_bins=10
"""
RESULT = """
get_figure_names:
plot: name=None figsize=(6,6) display=False n_bars=None popup=True
plot_save: name=None figsize=(6,6) file_name=None format='png'
"""
PUBLISHED = [
    pytest.param(owner, name, parameters.split(), id=f"{owner.__name__}.{name}")
    for owner, table in ((TestSuite, SUITE), (DataSet, DATASET), (ValidationResult, RESULT))
    for line in table.replace("\n    ", " ").strip().splitlines()
    for name, parameters in [line.split(":")]
]


@pytest.mark.parametrize(("owner", "name", "published"), PUBLISHED)
def test_signature_is_the_published_one(owner, name, published):
    parameters = inspect.signature(getattr(owner, name)).parameters.values()
    additions = [each for each in parameters if each.kind is each.KEYWORD_ONLY]
    ours = [
        str(each.replace(annotation=each.empty)).replace(" ", "")
        for each in parameters
        if each.name != "self" and each not in additions
    ]

    assert ours == published
    assert all(each.default is not each.empty for each in additions)


@pytest.mark.parametrize(
    ("family", "size"), [("diagnose", 16), ("compare", 11), ("explain", 8), ("interpret", 16)]
)
def test_each_family_is_whole(family, size):
    assert sum(name.startswith(f"{family}_") for name in dir(TestSuite)) == size
