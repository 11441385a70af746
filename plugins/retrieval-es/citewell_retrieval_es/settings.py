"""The `retrieval-es` section."""

from typing import Annotated

from msgspec import Meta

from citewell.sdk import CredentialName, InvalidSetting, Name, Section, Url, about

Prefix = Annotated[
    str, Meta(pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$", extra={"expected": "lower-case letters, digits, - and _"})
]


class Settings(Section):
    url: Annotated[
        Url, about("The address of Elasticsearch or OpenSearch.", "Elasticsearch 或 OpenSearch 的地址。")
    ] = "http://127.0.0.1:9200"
    api_key_env: Annotated[
        CredentialName | None,
        about("The credential that holds an encoded API key.", "保存已编码 API 密钥的凭据名称。"),
    ] = None
    username: Annotated[
        Name | None, about("For a server that takes a password instead.", "服务器使用密码登录时的用户名。")
    ] = None
    password_env: Annotated[
        CredentialName | None, about("The credential that holds that user's password.", "保存该用户密码的凭据名称。")
    ] = None
    ca_file: Annotated[
        Annotated[str, Meta(min_length=1, max_length=1000)] | None,
        about(
            "The path of the PEM certificate that signed the server's, if it is not a public one.",
            "签发服务器证书的 CA 证书（PEM）路径，使用公共证书时无需填写。",
        ),
    ] = None
    index: Annotated[
        Prefix,
        about(
            "The alias of the live index, and the start of every index's name. Each installation needs its own.",
            "当前索引的别名，也是所有索引名称的前缀。每套部署须各不相同。",
        ),
    ] = "citewell"
    shards: Annotated[
        int, Meta(ge=1, le=1024), about("Primary shards of each new index.", "每个新索引的主分片数。")
    ] = 1

    def __post_init__(self) -> None:
        if self.api_key_env and self.username:
            raise InvalidSetting("Give an API key or a user name, not both.", "apiKeyEnv")
        if bool(self.username) != bool(self.password_env):
            raise InvalidSetting("username and passwordEnv go together.", "passwordEnv")
        if self.ca_file and not self.url.startswith("https:"):
            raise InvalidSetting("A certificate needs an https:// address.", "caFile")
