# The records of erased disks. They are served as part of openapi.yaml.
paths:
  /unironic/erasures:
    get:
      summary: List erase records, newest first, for deleted nodes too
      description: A project gets those of the time when it owned the node.
      parameters:
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/erased_node"}
        - {$ref: "#/components/parameters/erased_serial"}
        - {$ref: "#/components/parameters/erased_since"}
        - {$ref: "#/components/parameters/erased_until"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ErasureList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /unironic/erasures.csv:
    get:
      summary: Export erase records, with a row for each disk
      parameters:
        - {$ref: "#/components/parameters/erased_node"}
        - {$ref: "#/components/parameters/erased_serial"}
        - {$ref: "#/components/parameters/erased_since"}
        - {$ref: "#/components/parameters/erased_until"}
      responses:
        "200": {description: OK, content: {text/csv: {}}}
        default: {$ref: "#/components/responses/Error"}
components:
  parameters:
    erased_node: {name: node, in: query, description: A name or a UUID., schema: {type: string}}
    erased_serial:
      name: serial
      in: query
      description: The serial number of a disk or a machine, or a WWN. Only letters and digits count, in any case.
      schema: {type: string}
    erased_since: {name: since, in: query, description: "A date or a time, in UTC unless it has a zone.", schema: {type: string}}
    erased_until: {name: until, in: query, description: "As since. A date includes its day.", schema: {type: string}}
  schemas:
    ErasureList:
      type: object
      additionalProperties: false
      required: [erasures]
      properties:
        erasures: {type: array, items: {$ref: "#/components/schemas/Erasure"}}
        next: {type: string}
    EraseScope:
      type: string
      description: How much is known to be erased. After `metadata`, the data can be recovered.
      enum: [full, metadata, mixed, none, unknown]
    Erasure:
      type: object
      description: A text that is not known is empty.
      additionalProperties: false
      required: [uuid, node, owner, step, runbook, outcome, scope, method, summary, error, disks, disks_source, started_at, ended_at, requested_by, request_id]
      properties:
        uuid: {type: string, format: uuid}
        node:
          type: object
          additionalProperties: false
          required: [uuid, name, serial]
          properties:
            uuid: {type: string, format: uuid}
            name: {type: string}
            serial: {type: string}
        owner: {type: string}
        step: {type: string}
        runbook: {type: string}
        outcome: {type: string, enum: [succeeded, failed, aborted]}
        scope: {$ref: "#/components/schemas/EraseScope"}
        method: {type: string}
        summary: {type: string}
        error: {type: string}
        disks:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [name, serial, model, wwn, size_bytes, scope, skipped]
            properties:
              name: {type: string}
              serial: {type: string}
              model: {type: string}
              wwn: {type: string}
              size_bytes: {type: integer, format: int64}
              scope: {$ref: "#/components/schemas/EraseScope"}
              skipped: {type: string, description: "Why the agent left the disk alone, or may have."}
        disks_source: {type: string}
        started_at: {type: string, format: date-time}
        ended_at: {type: string, format: date-time}
        requested_by: {type: string}
        request_id: {type: string}
