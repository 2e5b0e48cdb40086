"""Makes the learner and the answerer that some options or a model call for. An encoder is imported only if needed."""

from typing import TYPE_CHECKING

from taxond_core.models.options import DEFAULT_THRESHOLD, ModelOptions
from taxond_core.ranking.answers import Answerer
from taxond_core.ranking.model import Model
from taxond_core.taxonomy import Taxonomy

if TYPE_CHECKING:
    from taxond_core.ranking.learner import Learner


def new_learner(options: ModelOptions, threshold: float = DEFAULT_THRESHOLD) -> Learner:
    """Raises TaxondError if the options name an encoder that cannot be loaded."""
    from taxond_core.ranking.learner import Learner

    if options.encoder is None:
        return Learner(options, threshold)
    from taxond_core.encoder.learner import EncoderLearner
    from taxond_core.encoder.loading import load_encoder

    return EncoderLearner(options, threshold, load_encoder(options.encoder))


def new_answerer(
    model: Model | None,
    taxonomy: Taxonomy,
    threshold: float,
    version: int = 0,
    previous: Answerer | None = None,
    encoder: str | None = None,
) -> Answerer:
    """Given the `previous` answerer, the cost is only that of the model's newer patches.

    A model that was fitted with an encoder needs exactly that one. It is sought under the name `encoder`, and then
    under the name that the model gives. Raises TaxondError if neither is it.
    """
    if model is None or model.encoded is None:
        return Answerer(model, taxonomy, threshold, version)
    from taxond_core.encoder.answers import EncoderAnswerer
    from taxond_core.encoder.loading import find_encoder

    earlier = previous if isinstance(previous, EncoderAnswerer) else None
    if earlier and earlier.encoder.fingerprint == model.encoded.fingerprint:
        found = earlier.encoder
    else:
        found = find_encoder(model.encoded.fingerprint, model.encoded.encoder, encoder)
    return EncoderAnswerer(model, taxonomy, threshold, version, found, earlier)
