"""Train the keywords example from new weights, on all of the Free Spoken Digit Dataset.

The recordings are at https://github.com/Jakobovski/free-spoken-digit-dataset.
"""

import argparse
from dataclasses import replace

from build_examples import TARGET, built
from bundling import credit

from cnnstudio import read_dataset, save, train

CREDITS = """\
../examples/keywords.cnn was trained on the Free Spoken Digit Dataset, by Zohar Jackson, César
Souza, Jason Flaks, Yuxin Pan, Hereman Nicolas and Adhish Thite
(https://github.com/Jakobovski/free-spoken-digit-dataset). The dataset is under the Creative Commons
Attribution-ShareAlike 4.0 licence (https://creativecommons.org/licenses/by-sa/4.0/), and so are
the example's weights. It holds none of the recordings.
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", help="the folder or the zip")
    data = read_dataset(parser.parse_args().recordings)
    # Longer and noisier than the defaults, for other voices in other rooms.
    result = train(built("keywords"), data, epochs=100, background=0.5, weight_decay=0.03)
    print(result.validation)
    save(replace(result.network, samples="words"), TARGET / "keywords.cnn")
    credit(CREDITS)


if __name__ == "__main__":
    main()
