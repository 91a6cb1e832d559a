FROM python:3.12-slim
# Add local for the embedded model, cif for structures, and chemistry for evidence.
ARG EXTRAS=server,analysis,cluster
COPY pyproject.toml constraints.txt README.md LICENSE /src/
COPY app /src/app
COPY migrations /src/migrations
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src[$EXTRAS]" \
    && useradd --create-home --uid 1000 whyscore \
    && install -d -o whyscore /data
USER whyscore
WORKDIR /data
ENTRYPOINT ["whyscore"]
