FROM python:3.14-slim AS build
COPY . /source
RUN python -m venv /opt/kindgi \
 && /opt/kindgi/bin/pip install --no-cache-dir --constraint /source/constraints.txt '/source[models]'

FROM python:3.14-slim
RUN useradd --uid 10001 kindgi && install -d -o kindgi -m 700 /data
COPY --from=build /opt/kindgi /opt/kindgi
ENV PATH=/opt/kindgi/bin:$PATH KINDGI_HOST=0.0.0.0 KINDGI_DATA_DIR=/data
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 4000
HEALTHCHECK --start-period=60s \
  CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 4000); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["kindgi", "serve"]
