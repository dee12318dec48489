# The routes that show what the service is doing. They are served as part of openapi.yaml.
paths:
  /metrics:
    get:
      summary: Show the metrics of this process, for Prometheus
      responses:
        "200": {description: OK, content: {text/plain: {}, "*/*": {}}}
        default: {$ref: "#/components/responses/Error"}
