"""Finding a pretrained network's files: in the user's folder, the cache, or on Hugging Face."""

from pathlib import Path

from impasto.errors import ImpastoError, quiet

REVISIONS = {
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
    "timm/mobilenetv3_large_100.ra_in1k": "96f46a1c52932f27492dff66c72378eb99b443a7",
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "timm/resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
    "timm/vgg16.tv_in1k": "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
}
"""The commits that Impasto is tested with. A network that the user names is taken as it is."""
HEADERS = {"user-agent": "impasto"}
"""In place of the hub's own, which lists the versions of what is installed."""
FILES = ("config.json", "model.safetensors")


def locate(name: str, weights: Path | None) -> Path:
    """The folder with a network's files. Only its first use touches the network."""
    if weights is not None:
        short = name.rpartition("/")[2]
        for folder in (Path(weights, name), Path(weights, short)):
            if all((folder / file).is_file() for file in FILES):
                return folder
        target = Path(weights, short)
        raise ImpastoError(
            f"{name} is not here; get it with: hf download {name} --local-dir {target}", weights
        )

    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    revision = REVISIONS.get(name)
    try:
        paths = [try_to_load_from_cache(name, file, revision=revision) for file in FILES]
        if not all(isinstance(path, str) for path in paths):
            with quiet("huggingface_hub"):
                paths = [
                    hf_hub_download(name, file, revision=revision, headers=HEADERS)
                    for file in FILES
                ]
    except Exception as error:  # The hub lets its HTTP client's own errors through.
        raise ImpastoError(
            f"cannot download {name} from huggingface.co ({type(error).__name__}); where you "
            f"can, run `hf download {name} --local-dir DIR/{name}`, then pass --weights DIR"
        ) from error
    return Path(str(paths[-1])).parent
