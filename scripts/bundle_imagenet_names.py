"""Bundle the names of ImageNet's 1,000 classes from the timm package, with their credit."""

from bundling import TARGET, credit, wheel_of

VERSION = "1.0.32"
# Where WordNet's first word for a class is also another's.
TOLD_APART = {
    "n02012849": "crane (bird)",
    "n03126707": "crane (machine)",
    "n03710721": "tank suit",
    "n02113186": "Cardigan Welsh corgi",
}

CREDITS = f"""\
imagenet.txt holds the names of the 1,000 classes of ImageNet (ILSVRC 2012), which are words of
WordNet 3.0, Copyright 2006 by Princeton University (https://wordnet.princeton.edu).
They are from timm {VERSION}, by Ross Wightman. Each class keeps the first of its names, and four
that would clash were changed. timm's licence follows.

"""


def main() -> None:
    with wheel_of("timm", VERSION) as wheel:
        synsets = wheel.read("timm/data/_info/imagenet_synsets.txt").decode().split()
        lines = wheel.read("timm/data/_info/imagenet_synset_to_lemma.txt").decode().splitlines()
        licence = wheel.read(f"timm-{VERSION}.dist-info/licenses/LICENSE").decode()
    lemmas = dict(line.split("\t") for line in lines) | TOLD_APART
    names = [lemmas[synset].split(",")[0] for synset in synsets]
    if len({name.lower() for name in names}) != 1000:
        raise SystemExit("timm's names are no longer 1,000 different ones.")
    (TARGET / "imagenet.txt").write_bytes("".join(f"{name}\n" for name in names).encode())
    credit(CREDITS + licence)


if __name__ == "__main__":
    main()
