# The routes behind `unironic import` and `unironic enroll`. They are served as part of openapi.yaml.
paths:
  /unironic/import/nodes:
    post:
      summary: Store a node of another Ironic, in its state and with its parts
      description: >-
        One transaction, which starts no work. Values that hold Ironic's mask are dropped. A node that is
        already here is updated only if nobody has changed it here since the last import.
      parameters:
        - {$ref: "#/components/parameters/dry_run"}
        - {name: include_deleted, in: query, description: Also store a node that was deleted here., schema: {type: boolean}}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NodeImport"}}}}
      responses: &answers
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ImportResult"}}}}
        default: {$ref: "#/components/responses/Error"}
  /unironic/enroll:
    post:
      summary: Create a node with its ports and traits, unless it is here
      description: >-
        One transaction, which starts no work and can be repeated. The node is looked for by its UUID, else its name,
        else its BMC or a MAC address. One that is here keeps its fields. It gains the ports and traits that it lacks only
        while it is idle in `enroll` or `manageable`, and not in maintenance. A name, a BMC or a MAC address that is
        another machine's gets 409.
      parameters: [{$ref: "#/components/parameters/dry_run"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Enrollment"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/EnrollmentResult"}}}}
        default: {$ref: "#/components/responses/Error"}
  /unironic/import/chassis:
    post:
      summary: Store a chassis of another Ironic, unless its UUID is here
      parameters: [{$ref: "#/components/parameters/dry_run"}]
      requestBody: &shown {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Shown"}}}}
      responses: *answers
  /unironic/import/deploy_templates:
    post:
      summary: Store a deploy template of another Ironic, unless its UUID is here
      parameters: [{$ref: "#/components/parameters/dry_run"}]
      requestBody: *shown
      responses: *answers
  /unironic/import/runbooks:
    post:
      summary: Store a runbook of another Ironic, unless its UUID is here
      parameters: [{$ref: "#/components/parameters/dry_run"}]
      requestBody: *shown
      responses: *answers
  /unironic/import/inspection_rules:
    post:
      summary: Store an inspection rule of another Ironic, unless its UUID is here
      parameters: [{$ref: "#/components/parameters/dry_run"}]
      requestBody: *shown
      responses: *answers
  /unironic/import/allocations:
    post:
      summary: Store a failed allocation of another Ironic, unless its UUID is here
      parameters: [{$ref: "#/components/parameters/dry_run"}]
      requestBody: *shown
      responses: *answers
components:
  parameters:
    dry_run: {name: dry_run, in: query, description: "Check and answer, and store nothing.", schema: {type: boolean}}
  schemas:
    Shown:
      type: object
      description: An item as Ironic's API shows it in detail. Members that cannot be kept are ignored.
      required: [uuid]
      properties:
        uuid: {type: string, format: uuid}
    NodeImport:
      type: object
      additionalProperties: false
      required: [source, node]
      properties:
        source: {type: string, description: Names the other Ironic in the node's history.}
        node: {$ref: "#/components/schemas/Shown"}
        password: {type: string, description: Takes the place of the BMC's masked password.}
        ports: &parts {type: array, items: {$ref: "#/components/schemas/Shown"}}
        portgroups: *parts
        volume_connectors: *parts
        volume_targets: *parts
        allocation: {$ref: "#/components/schemas/Shown"}
        inventory: {type: object, description: The answer of Ironic's inventory route.}
    Enrollment:
      type: object
      additionalProperties: false
      required: [node]
      properties:
        node: {type: object, description: "As for `POST /v1/nodes`, and also `traits` and `maintenance_reason`."}
        ports: {type: array, maxItems: 256, items: {type: object, description: "As for `POST /v1/ports`, without the node."}}
    EnrollmentResult:
      type: object
      additionalProperties: false
      required: [created, uuid, name, provision_state, maintenance, added, differences]
      properties:
        created: {type: boolean, description: The node was not here.}
        uuid: {type: string, format: uuid}
        name: {type: string, nullable: true}
        provision_state: {type: string}
        maintenance: {type: boolean}
        added: {type: array, items: {type: string}, description: "What a node that was here has gained, such as `port 52:54:00:00:00:01`."}
        differences:
          type: array
          items: {type: string}
          description: >-
            What a node that was here does not have as given, such as `extra.rack` or `trait CUSTOM_GPU`; never a field's value.
            `driver_info` and `instance_info` are compared only for a system role.
    ImportResult:
      type: object
      additionalProperties: false
      required: [outcome, notes, awaits_password]
      properties:
        outcome: {type: string, enum: [imported, updated, unchanged, conflict, left out]}
        notes: {type: array, items: {type: string}, description: "What differs from the source, and why."}
        awaits_password: {type: boolean, description: The node was stored without its BMC's password.}
