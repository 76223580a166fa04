from services.llama import llama
from services.scripted_model import model

__all__ = ["llama", "model"]
