FROM python:3.12-slim AS build
COPY . /source
RUN python -m venv /opt/weaksup \
    && /opt/weaksup/bin/pip install --no-cache-dir "/source[deploy,spacy]"

FROM python:3.12-slim
COPY --from=build /opt/weaksup /opt/weaksup
RUN useradd --create-home --uid 1000 weaksup \
    && install --directory --owner weaksup --mode 700 /data
USER weaksup
ENV PATH=/opt/weaksup/bin:$PATH WEAKSUP_HOME=/data HF_HOME=/data/encoders NUMBA_CACHE_DIR=/data/compiled
VOLUME /data
WORKDIR /data
EXPOSE 8000
CMD ["gunicorn", "labeling.wsgi", "--bind", "0.0.0.0:8000", "--workers", "2", "--threads", "8", "--access-logfile", "-"]
