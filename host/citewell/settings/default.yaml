# Citewell's settings. An edit here is live within a second, and saves from the admin page are written back.
# Never put a key in this file: name it with apiKeyEnv, and store it on the admin page or in the environment.

chat:
  # route/model. Until one is chosen, the answer to a question is the best passages.
  # model: qwen-local/qwen3.8
  # model: deepseek/deepseek-flash
  fallbacks: []

# null switches a limit off.
limits:
  messagesPerMinute: 30
  messagesPerDay: 1000

retrieval:
  engine: local # or elasticsearch
  embedder: local # or openai, or none for keywords alone

# Qwen on your own server: vLLM, SGLang, llama.cpp or Ollama.
# llm-qwen-local:
#   baseURL: http://127.0.0.1:8000/v1
#   models:
#     - id: qwen3.8

# llm-deepseek:
#   apiKeyEnv: DEEPSEEK_API_KEY
