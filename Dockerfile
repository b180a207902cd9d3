FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY models models
COPY fhir_mappers fhir_mappers
COPY cds_service cds_service
RUN python3 -m venv /opt/heartcard
RUN /opt/heartcard/bin/pip install --no-cache-dir --constraint constraints.txt ".[postgres]"

FROM python:3.11-slim
COPY --from=build /opt/heartcard /opt/heartcard
RUN useradd --uid 10001 --create-home --home-dir /data heartcard
USER 10001
WORKDIR /data
ENV PATH=/opt/heartcard/bin:$PATH HEARTCARD_HOST=0.0.0.0
ENTRYPOINT ["heartcard"]
CMD ["serve"]
