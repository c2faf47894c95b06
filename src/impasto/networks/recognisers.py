"""The pretrained networks that say what is in a picture, and where."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from impasto.errors import ImpastoError
from impasto.media.sizes import scaled, size_of
from impasto.networks.pretrained import Pretrained, timm_model, transformers_model


class Classifier(Pretrained):
    """Any of timm's ImageNet classifiers."""

    def __init__(
        self, device: torch.device, dtype: torch.dtype, weights: Path | None, name: str
    ) -> None:
        super().__init__(
            timm_model(name, weights).to(memory_format=torch.channels_last), device, dtype
        )
        self.side: int = self.model.pretrained_cfg["input_size"][-1]
        self.any_size = not self.model.pretrained_cfg.get("fixed_input_size", False)

    def logits(self, batch: Tensor) -> Tensor:
        batch = batch.contiguous(memory_format=torch.channels_last)
        # Small batches stay in a CPU's cache.
        chunks = batch.split(16 if self.device.type == "cpu" else 256)
        return torch.cat([self.model(chunk) for chunk in chunks]).float()

    def embedding(self, batch: Tensor) -> Tensor:
        """The pooled features that the classifier's last layer takes."""
        return self.model.forward_head(self.model.forward_features(batch), pre_logits=True).float()

    def texture(self, batch: Tensor) -> Tensor:
        """Each channel's mean and deviation in all stages but the last, which is about objects."""
        if not (self.any_size and hasattr(self.model, "forward_intermediates")):
            raise ImpastoError("the judge must be a convolutional network such as a ResNet")
        stages = list(range(len(self.model.feature_info) - 1))
        maps = self.model.forward_intermediates(
            batch, stages, stop_early=True, intermediates_only=True
        )
        means = [features.mean((2, 3), True, dtype=torch.float32) for features in maps]
        spreads = [
            (features - mean).square_().mean((2, 3), True).sqrt()
            for features, mean in zip(maps, means, strict=True)
        ]
        return torch.cat(means + spreads, 1).flatten(1)


class Detector(Pretrained):
    """DETR, which finds COCO's 80 kinds of thing."""

    NAME = "facebook/detr-resnet-50"
    SIDE = 544
    """The input has the area of a square with this side."""

    def __init__(self, device: torch.device, dtype: torch.dtype, weights: Path | None) -> None:
        super().__init__(
            transformers_model("DetrForObjectDetection", self.NAME, weights), device, dtype
        )

    def __call__(self, rgb: np.ndarray, certainty: float = 0.8) -> tuple[np.ndarray, np.ndarray]:
        """Boxes (n, 4) as left, top, right and bottom in 0..1, and which of them are people."""
        width, height = size_of(rgb)
        size = scaled((width, height), self.SIDE / (width * height) ** 0.5)
        width, height = (min(max(side, 64), 3 * self.SIDE) for side in size)
        found = self.model(self.prepare(rgb, (width, height)))
        # The last class is "no object".
        scores, kinds = found.logits[0].float().softmax(1)[:, :-1].max(1)
        centres, sides = found.pred_boxes[0].float().chunk(2, 1)
        boxes = torch.cat([centres - sides / 2, centres + sides / 2], 1).clamp(0, 1)
        people = kinds == self.model.config.label2id["person"]
        is_certain = scores > certainty
        return boxes[is_certain].cpu().numpy(), people[is_certain].cpu().numpy()


class PatchFeatures(Pretrained):
    """DINOv2, whose patches of one object resemble each other."""

    NAME = "facebook/dinov2-small"
    PATCHES = 28
    """Along each side of the input."""

    def __init__(self, device: torch.device, dtype: torch.dtype, weights: Path | None) -> None:
        super().__init__(transformers_model("Dinov2Model", self.NAME, weights), device, dtype)
        self.model.set_attn_implementation("eager")

    def __call__(self, rgb: np.ndarray) -> tuple[Tensor, Tensor]:
        """Features (patches, channels) and the class token's attention (patches,), row by row."""
        side = self.PATCHES * self.model.config.patch_size
        output = self.model(self.prepare(rgb, (side, side)), output_attentions=True)
        attention = output.attentions[-1][0, :, 0, 1:].float().mean(0)
        return output.last_hidden_state[0, 1:].float().cpu(), attention.cpu()


class Segmenter(Pretrained):
    """SAM 2.1, at half its usual resolution, which is ample for a mask that will be feathered."""

    NAME = "facebook/sam2.1-hiera-tiny"
    SIDE = 512

    def __init__(self, device: torch.device, dtype: torch.dtype, weights: Path | None) -> None:
        def shrink(config: Any) -> None:
            config.prompt_encoder_config.image_size = self.SIDE
            config.vision_config.backbone_feature_sizes = [[self.SIDE // n] * 2 for n in (4, 8, 16)]

        super().__init__(transformers_model("Sam2Model", self.NAME, weights, shrink), device, dtype)

    def __call__(
        self, rgb: np.ndarray, points: np.ndarray, boxes: np.ndarray
    ) -> tuple[Tensor, Tensor]:
        """Three candidate segments for each point (n, 2) and then each box (m, 4), given in 0..1.

        Returns their logits, (n + m, 3, SIDE / 4, SIDE / 4), and their predicted IoU, (n + m, 3).
        """
        embeddings = self.model.get_image_embeddings(self.prepare(rgb, (self.SIDE, self.SIDE)))
        answers = []
        for keyword, prompts in (("input_points", points[:, None]), ("input_boxes", boxes)):
            if len(prompts):
                in_pixels = torch.tensor(self.SIDE * prompts[None]).to(self.device, self.dtype)
                given = {"image_embeddings": embeddings, keyword: in_pixels}
                answers.append(self.model(multimask_output=True, **given))
        logits = torch.cat([answer.pred_masks[0] for answer in answers])
        quality = torch.cat([answer.iou_scores[0] for answer in answers])
        return logits.float().cpu(), quality.float().cpu()
