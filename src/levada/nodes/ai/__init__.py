"""Language models, embeddings and vector stores."""
