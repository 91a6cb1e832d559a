"""A model that runs in this process. Torch and transformers are imported only when it loads."""

from whyscore.providers.embedded.checkpoint import full_name, is_embedded, provider_name
from whyscore.providers.embedded.provider import EmbeddedProvider

__all__ = ["EmbeddedProvider", "full_name", "is_embedded", "provider_name"]
