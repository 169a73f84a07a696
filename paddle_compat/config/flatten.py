"""A `multi_nn` model, whose sub-models each read a data source, as one plain network."""

from __future__ import annotations

from paddle_compat.config import messages


def parts_of(model: messages.ModelConfig) -> list[messages.SubModelConfig]:
    """The networks that a `multi_nn` model runs side by side. Any other model has none."""
    if model.type != "multi_nn":
        return []
    return [part for part in model.sub_models[1:] if not part.is_recurrent_layer_group]


def flattened(model: messages.ModelConfig) -> messages.ModelConfig:
    """The same layers in the root, with the inputs and outputs of one part after another's."""
    parts = parts_of(model)
    if not parts:
        return model
    flat = messages.ModelConfig()
    flat.CopyFrom(model)
    groups = [each for each in model.sub_models if each.is_recurrent_layer_group]
    flat.type = "recurrent_nn" if groups else "nn"
    del flat.sub_models[1:]
    flat.sub_models.extend(groups)
    root = flat.sub_models[0]
    in_groups = {name for group in groups for name in group.layer_names}
    root.layer_names[:] = [layer.name for layer in model.layers if layer.name not in in_groups]
    root.evaluator_names.extend(name for part in parts for name in part.evaluator_names)
    for ends in ("input_layer_names", "output_layer_names"):
        names = [name for part in parts for name in getattr(part, ends)]
        getattr(root, ends)[:] = getattr(flat, ends)[:] = names
    return flat
