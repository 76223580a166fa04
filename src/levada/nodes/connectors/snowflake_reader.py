from levada.node import Context, Example
from levada.nodes.connectors._sql.dialect import Database
from levada.nodes.connectors._sql.reader import SqlReader
from levada.nodes.connectors._sql.warehouse_settings import Account, Endpoint


class SnowflakeReader(SqlReader, type="snowflake_reader", effect="read"):
    """Read the rows of a query from Snowflake."""

    account: Account
    """The account's identifier, such as `myorg-myaccount`."""
    user: str
    """The login name."""
    password_ref: str | None = None
    """The user's password or programmatic access token, as `secret:NAME`."""
    private_key_ref: str | None = None
    """The user's private key in PEM form, as `secret:NAME`."""
    passphrase_ref: str | None = None
    """What that key is encrypted with, as `secret:NAME`."""
    warehouse: str | None = None
    """The warehouse that runs the query; by default the user's own."""
    database: str | None = None
    """Where names without a database are looked for; by default the user's own."""
    schema: str | None = None
    """Where names without a schema are looked for; by default the user's own."""
    role: str | None = None
    """The role to take; by default the user's own."""
    endpoint_url: Endpoint | None = None
    """In place of the account's usual address, such as a private link or an emulator."""

    one_of = ("password_ref", "private_key_ref")
    client = ("snowflake", "snowflake", "snowflake.connector", "pandas")

    def locate(self, context: Context) -> Database:
        from levada.nodes.connectors._sql.snowflake import Snowflake

        for secret in filter(None, (self.password_ref, self.private_key_ref, self.passphrase_ref)):
            context.conceal(secret)
        return Snowflake(
            account=self.account,
            user=self.user,
            warehouse=self.warehouse,
            database=self.database,
            schema=self.schema,
            role=self.role,
            endpoint=self.endpoint_url,
            password=self.password_ref,
            private_key=self.private_key_ref,
            passphrase=self.passphrase_ref,
        )

    examples = [
        Example(
            {
                "account": "myorg-myaccount",
                "user": "reader",
                "private_key_ref": "secret:snowflake_key",
                "warehouse": "REPORTING",
                "query": "SELECT id, total FROM shop.public.orders WHERE total > 100",
            },
            out=[{"ID": 7, "TOTAL": 120}],
        )
    ]
