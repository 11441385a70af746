FROM python:3.11-slim AS build
RUN python -m venv /opt/citewell
WORKDIR /source
COPY . .
RUN /opt/citewell/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim
RUN useradd --uid 10001 --home-dir /data citewell && install -d -o citewell -m 700 /data /files
COPY --from=build /opt/citewell /opt/citewell
# The data folder is then /data/citewell for every command, and the embedding model is kept in /data/.cache.
ENV PATH=/opt/citewell/bin:$PATH XDG_DATA_HOME=/data
USER 10001
VOLUME /data
EXPOSE 8420
HEALTHCHECK --interval=10s --start-period=60s \
  CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8420/readyz', timeout=5)"]
ENTRYPOINT ["citewell"]
CMD ["serve", "--host", "0.0.0.0"]
