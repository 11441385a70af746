"""What Citewell itself says to the person who asked, in English and Chinese."""

from citewell.base.text import is_chinese

PHRASES = {
    "MODEL_FAILED": ("The AI service is unavailable for now. Please try again later.", "AI 服务暂时不可用，请稍后重试"),
    "CONTEXT_WINDOW_EXCEEDED": ("The question is too long for this model.", "问题过长，超出了模型的上下文长度"),
    "UNSUPPORTED_REASONING_EFFORT": ("This model does not offer that reasoning effort.", "该模型不支持所选的思考强度"),
    "IMAGES_REFUSED": (
        "The model refused the request, perhaps for its images. Try again without them.",
        "模型拒绝了请求，可能是不支持图片，请去掉图片后重试",
    ),
    "QUOTA_EXCEEDED": ("Your token balance is too low. Ask an admin to add to it.", "Token 余额不足，请联系管理员"),
    "TOO_FAST": ("Too many questions. Please wait a moment.", "提问过于频繁，请稍后再试"),
    "DAILY_LIMIT": ("You have reached the daily limit of questions.", "已达到每日提问次数上限"),
    "BUSY": ("The system is busy (系统繁忙). Please try again shortly.", "系统繁忙，请稍后重试"),
    "IMAGES_OMITTED": ("The model could not be shown some of the images.", "部分图片未能提供给模型"),
    "SEARCH_UNAVAILABLE": (
        "Search is unavailable, so your documents could not be consulted.",
        "搜索服务暂不可用，未能查阅文档",
    ),
    "ANSWER_TRUNCATED": ("The answer was cut off at the length limit.", "回答已达到长度上限，内容被截断"),
    "NO_MODEL": (
        "No model is set up yet, so these are the best passages, not an answer.",
        "尚未配置模型，以下是最相关的原文片段，而不是生成的回答。",
    ),
    "NO_MODEL_NO_PASSAGES": (
        "No model is set up yet, and no passage matches the question.",
        "尚未配置模型，也没有找到相关的原文片段。",
    ),
    "KEYWORDS_ALONE": (
        "The search went by keyword alone, since the embedding model is off or not ready yet.",
        "向量模型未启用或尚未就绪，本次仅按关键词检索。",
    ),
    "SET_UP": ("An admin can [choose a model](/admin#models).", "管理员可以[选择模型](/admin#models)。"),
}


def phrase(key: str, question: str) -> str:
    return PHRASES[key][is_chinese(question)]
