import { strings } from "./locale";

export const common = strings({
  cancel: ["Cancel", "取消"],
  close: ["Close", "关闭"],
  save: ["Save", "保存"],
  delete: ["Delete", "删除"],
  retry: ["Try again", "重试"],
  loading: ["Loading…", "加载中…"],
  unreachable: ["The server cannot be reached.", "无法连接服务器。"],
  language: ["Language", "语言"],
  theme: ["Theme", "主题"],
  system: ["System", "跟随系统"],
  light: ["Light", "浅色"],
  dark: ["Dark", "深色"],
  signIn: ["Sign in", "登录"],
  signOut: ["Sign out", "退出登录"],
  username: ["Username", "用户名"],
  password: ["Password", "密码"],
  tagline: ["Answers from your own documents, with sources.", "来自你自己文档的回答，句句有出处。"],
  wrongPassword: ["The username or password is wrong.", "用户名或密码不正确。"],
  welcome: ["Welcome to Citewell", "欢迎使用 Citewell"],
  setupIntro: ["Choose a name and password for the first admin.", "请为第一位管理员设置用户名和密码。"],
  createAdmin: ["Create admin", "创建管理员"],
  setupNeeded: [
    "There is no account yet. Open the set-up link that “citewell serve” printed in its terminal.",
    "目前还没有账号。请打开 citewell serve 在终端中输出的设置链接。",
  ],
});
