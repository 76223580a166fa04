"""The way into a bucket of S3, Cloud Storage or Azure. Client libraries are loaded when one is opened."""
