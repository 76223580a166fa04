"""SFTP as a member of the family of object stores. asyncssh is loaded by the first connection."""

from levada.nodes.connectors._sftp.settings import Sftp, check_path

__all__ = ["Sftp", "check_path"]
