FROM python:3.13-slim

ENV PYTHONUNBUFFERED=1 TRIANGLE_HOME=/data HF_HOME=/data/huggingface NUMBA_CACHE_DIR=/data/cache/numba
WORKDIR /source
COPY requirements.txt ./
RUN pip install --no-cache-dir -r requirements.txt
COPY . .
RUN pip install --no-cache-dir '.[s3]' && useradd --uid 1000 --create-home triangle && install -d -o triangle -m 700 /data

USER triangle
WORKDIR /data
EXPOSE 8000
ENTRYPOINT ["triangle"]
CMD ["serve", "--host", "0.0.0.0"]
