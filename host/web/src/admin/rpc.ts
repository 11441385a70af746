import { ApiError, api } from "../shared/api";

export class RpcError extends ApiError {
  constructor(
    message: string,
    code: string,
    /** The field at fault, such as `models[0].id`. */
    readonly path = "",
  ) {
    super(message, code);
  }
}

interface Reply<T> {
  result: T;
  error?: { message: string; data?: { code: string; path?: string } };
}

export async function rpc<T = unknown>(method: string, params: object = {}): Promise<T> {
  const { result, error } = await api.post<Reply<T>>("/rpc", { jsonrpc: "2.0", id: 1, method, params });
  if (error) throw new RpcError(error.message, error.data?.code ?? "RPC_ERROR", error.data?.path ?? "");
  return result;
}
