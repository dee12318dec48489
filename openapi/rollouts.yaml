# The routes of rollouts. They are served as part of openapi.yaml.
paths:
  /unironic/rollouts/preview:
    post:
      summary: List the nodes that a rollout would have, and what it would do with each. Nothing is stored.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [runbook]
              properties:
                select: &select {type: string, description: "A query, as for /unironic/nodes."}
                uuids: &uuids {type: array, items: {type: string}, description: "The nodes, in place of select."}
                runbook: &runbook {type: string, description: "Its name or UUID."}
                one_per: &one_per
                  type: string
                  description: >-
                    One node at a time for each value of this field: extra.KEY, properties.KEY, chassis, conductor_group,
                    lessee, owner, parent_node, resource_class or shard.
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/RolloutPreview"}}}}
        default: {$ref: "#/components/responses/Error"}
  /unironic/rollouts:
    get:
      summary: List the rollouts, first those that have not ended, and the newest first
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [rollouts]
                properties:
                  rollouts: {type: array, items: {$ref: "#/components/schemas/Rollout"}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Start a rollout
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [runbook]
              properties:
                select: *select
                uuids: *uuids
                runbook: *runbook
                one_per: *one_per
                batch: {type: integer, minimum: 1, maximum: 1000, default: 1, description: "The most nodes at work at once."}
                max_failures: {type: integer, minimum: 0, default: 0, description: "It pauses once more nodes have failed."}
                uuid: {type: string, description: "The rollout's. A repeated request with the same one starts no second rollout."}
                runbook_digest: {type: string, description: "The preview's. If the runbook has changed since, the answer is 409."}
                nodes:
                  type: array
                  description: The preview's. The rollout then has exactly these nodes, and does no more to any than is listed.
                  items:
                    type: object
                    required: [uuid, action]
                    properties:
                      uuid: {type: string}
                      action: &action {type: string, enum: [service, clean, clean_and_provide, skip]}
                      erases_disks: {type: boolean}
      responses:
        "201": &rollout {description: The rollout, content: {application/json: {schema: {$ref: "#/components/schemas/Rollout"}}}}
        default: {$ref: "#/components/responses/Error"}
  /unironic/rollouts/{id}:
    parameters: &id [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      summary: Show a rollout with its nodes
      parameters:
        - {name: nodes, in: query, description: "Only the nodes in these states, with commas between them, or none.", schema: {type: string}}
        - {name: limit, in: query, description: "The most nodes to list.", schema: {type: integer, minimum: 1}}
      responses: &changed
        "200": *rollout
        default: {$ref: "#/components/responses/Error"}
  /unironic/rollouts/{id}/pause:
    parameters: *id
    post:
      summary: Start no further node. Those at work finish.
      responses: *changed
  /unironic/rollouts/{id}/resume:
    parameters: *id
    post:
      summary: Go on. If the failures so far exceed the limit, it counts anew from here.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                max_failures: {type: integer, minimum: 0, description: "A new limit."}
      responses: *changed
  /unironic/rollouts/{id}/cancel:
    parameters: *id
    post:
      summary: Skip the nodes that have not begun. Those at work finish.
      responses: *changed
components:
  schemas:
    Rollout:
      type: object
      additionalProperties: false
      required: [uuid, state, reason, select, runbook, batch, max_failures, failures_accepted, one_per, owner, started_by,
        created_at, updated_at, ended_at, counts, may_control]
      properties:
        uuid: {type: string}
        state: {type: string, enum: [running, paused, cancelling, cancelled, finished]}
        reason: {type: string, description: "Why it is not running, or stands still."}
        select: {type: string}
        runbook: {$ref: "#/components/schemas/RolloutRunbook"}
        batch: {type: integer}
        max_failures: {type: integer}
        failures_accepted: {type: integer, description: "The failures that a resume has passed over."}
        one_per: {type: string}
        owner: {type: string, nullable: true, description: "The project, unless a system role started it."}
        started_by: {type: string}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}
        ended_at: {type: string, format: date-time, nullable: true}
        counts:
          type: object
          additionalProperties: false
          properties:
            total: {type: integer}
            pending: {type: integer}
            working: {type: integer}
            succeeded: {type: integer}
            failed: {type: integer}
            skipped: {type: integer}
        may_control: {type: boolean, description: "Whether the caller may pause, resume and cancel it."}
        nodes: {type: array, items: {$ref: "#/components/schemas/RolloutNode"}}
    RolloutPreview:
      type: object
      additionalProperties: false
      required: [select, runbook, one_per, unknown, erasing, warnings, nodes]
      properties:
        select: {type: string}
        runbook: {$ref: "#/components/schemas/RolloutRunbook"}
        one_per: {type: string}
        unknown: {type: integer, description: "How many nodes the query left out because a value is not known."}
        erasing: {type: integer, description: "How many nodes would have their disks erased."}
        warnings: {type: array, items: {type: string}}
        nodes: {type: array, items: {$ref: "#/components/schemas/RolloutNode"}}
    RolloutRunbook:
      type: object
      additionalProperties: false
      required: [uuid, name, steps]
      properties:
        uuid: {type: string}
        name: {type: string}
        steps: {type: array, items: {type: string}}
        digest: {type: string, description: "Only in a preview. It changes with each edit of the runbook."}
    RolloutNode:
      type: object
      additionalProperties: false
      required: [uuid, name, action, erases_disks, value, state, reason, provision_state, started_at, ended_at]
      properties:
        uuid: {type: string}
        name: {type: string}
        action: *action
        erases_disks: {type: boolean}
        value: {type: string, description: "The node's value of one_per."}
        state: {type: string, enum: [pending, working, succeeded, failed, skipped]}
        reason: {type: string, description: "Why it was skipped or has failed, or what holds it up."}
        missing_trait: {type: string, description: "Only in a preview, for a node that is skipped for lack of this trait."}
        provision_state: {type: string, description: "Empty, except in a preview and while the node is at work."}
        started_at: {type: string, format: date-time, nullable: true}
        ended_at: {type: string, format: date-time, nullable: true}
