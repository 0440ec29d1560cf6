import pytest

from reelgate.components.common.errors import ReelgateError
from reelgate.components.detectors.catalogue import CATALOGUE
from reelgate.components.settings.params import ParamsFile
from reelgate.components.settings.plan import make_plan
from reelgate.components.training.grid import expand, inputs_of
from reelgate.components.training.search_space import SearchSpace, spread

FLAGSHIP = CATALOGUE["icapsnet-tsf"]


def test_the_papers_grid_is_thirty_trainings():
    points, trainings = expand(FLAGSHIP, "paper", {})
    assert (len(points), len(trainings), len(inputs_of(trainings))) == (495, 30, 6)
    assert trainings[0].name == "icapsnet-tsf spatial routing_iterations=3 spatial_interval=10"


def test_the_quick_grid_sweeps_all_four_settings():
    points, _ = expand(FLAGSHIP, "quick", {})
    assert points[0].values.keys() == {"routing_iterations", "spatial_interval", "temporal_interval", "fusion_weight"}


@pytest.mark.parametrize(
    ("assignment", "stages"),
    [
        ("fusion_weight=[0.1, 0.9]", {"select"}),
        ("routing_iterations=[2, 3]", {"select"}),
        ("training.rate=1e-3", {"sweep", "select"}),
        ("lora-tsf.spatial_interval=15", {"extract", "sweep", "select"}),
        ("audit.min_face_size=60", {"validate"}),
        ("gate.min_groups=4", set()),
    ],
)
def test_a_setting_changes_the_plan_of_just_the_stages_it_affects(workspace, assignment, stages):
    file = ParamsFile(workspace.params)
    file.set("preset", "quick")
    before = make_plan(file.params())
    file.assign([assignment])
    file.save()
    after = make_plan(ParamsFile(workspace.params).params())
    assert {stage for stage in before if before[stage] != after[stage]} == stages
    assert workspace.params.read_text().startswith("# The workspace's settings")


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("fusion_wieght=0.5", "Did you mean 'fusion_weight'"),
        ("training.epoch=3", "training: unknown setting 'epoch'. Did you mean 'epochs'"),
        ("gate.min_group=3", "Did you mean 'min_groups'"),
        ("fusion_weight=[0.5, 2]", "fusion_weight: should be less than or equal to 1, but is 2"),
        ("fusion_weight=[]", "empty list"),
        ("training.rate={min: 1e-4, max: 1e-2}", "training.rate is a range.*set sweep.search to random or optuna"),
        ("training.rate={min: 1e-4}", "training.rate: max: should be a valid number"),
        ("training.rate={min: 0, max: 1, log: true}", "min must be above 0"),
        ("training.rate={min: 0.1, max: 0.01}", "min must be less than max"),
        ("training.rate={min: 0.1, max: 1, lg: true}", "Did you mean 'log'"),
        ("fusion_weight=[0.5", "not valid YAML"),
        ("fusion_weight", "KEY=VALUE"),
        ("detectors=icapsnet", "Did you mean 'icapsnet-tsf'"),
        ("preset=fast", "'auto', 'quick' or 'paper'"),
    ],
)
def test_a_wrong_setting_is_named(workspace, assignment, message):
    def attempt():
        file = ParamsFile(workspace.params)
        file.assign([assignment])
        file.params().grid()

    with pytest.raises(ReelgateError, match=message):
        attempt()


def test_choices_may_be_in_any_letter_case(workspace):
    workspace.params.write_text("preset: QUICK\ndetectors: ICapsNet-TSF\naudit: {accept: Leak}\ngate:\n")
    file = ParamsFile(workspace.params)
    file.assign(["routing=DRA"])
    params = file.params()
    assert (params.preset, params.audit.accept, params.grid()[0][0].settings["routing"]) == ("quick", ("leak",), "dra")


def test_an_ensembles_members_take_their_own_settings(workspace):
    file = ParamsFile(workspace.params)
    file.assign(["detectors=ensemble", "members=durall+mesonet", "size=40", "durall.margin=[1,2]", "cnn.size=[50,60]"])
    points, trainings = file.params().grid()
    assert len(points) == 2
    assert sorted((spec.size, spec.margin) for spec in inputs_of(trainings)) == [(40, 0.8), (40, 1), (40, 2)]


def test_a_search_knows_which_stream_each_setting_changes():
    changes = {"fusion_weight": {"min": 0, "max": 1}, "rank": {"min": 2, "max": 32, "log": True}}
    space = SearchSpace("lora-tsf", "quick", changes)
    assert [set(space.axes_of(name)) for name in space.streams] == [
        {"rank"},
        {"routing_iterations", "temporal_interval"},
    ]
    assert list(spread(space.axes["fusion_weight"])) == [step / 10 for step in range(11)]
    assert list(spread(space.axes["rank"])) == [2, 3, 5, 6, 8, 11, 14, 18, 24, 32]
    with pytest.raises(ReelgateError, match="margin cannot be a range"):
        SearchSpace("lora-tsf", "quick", {"margin": {"min": 1, "max": 2}})
