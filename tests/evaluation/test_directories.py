import numpy as np

from streamrec.evaluation.directories import DirectoryReader
from streamrec.evaluation.extraction import ExtractionOptions, FeatureExtractor
from tests.support.synthetic import build_plugins


def test_files_are_read_in_natural_order(tmp_path):
    for index, name in enumerate(["first2", "first10", "last1"]):
        np.savez(tmp_path / f"{name}.npz", features=[[index, 1]])
    warnings = []
    extractor = FeatureExtractor(build_plugins(preset="paper"))
    sets = DirectoryReader(extractor, ExtractionOptions(), warnings.append).read_person(tmp_path)
    assert [labelled_set.samples[0, 0] for labelled_set in sets] == [0, 1, 2]
    assert warnings == []
