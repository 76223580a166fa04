"""SFTP as a member of the family of object stores. asyncssh is loaded by the first connection."""

from levada.nodes.connectors._sftp.settings import Sftp, SftpReader, SftpWriter, check_path, require_client

__all__ = ["Sftp", "SftpReader", "SftpWriter", "check_path", "require_client"]
