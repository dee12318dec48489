# What --webhook-url is sent. OpenAPI 3.0 has no place for that, so it has the extension that 3.1 made its `webhooks`.
x-webhooks:
  message:
    post:
      summary: Nodes need attention or no longer do, or a rollout has paused or ended
      description: Messages come one at a time, in order, and at least once. They are signed as Standard Webhooks specifies.
      parameters:
        - {name: webhook-id, in: header, required: true, description: "The body's `id`.", schema: {type: string}}
        - {name: webhook-timestamp, in: header, required: true, description: "The attempt's Unix time.", schema: {type: integer}}
        - name: webhook-signature
          in: header
          required: true
          description: "For each secret, `v1,` and the HMAC-SHA256 of `ID.TIMESTAMP.BODY` in base64; separated by spaces."
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/WebhookMessage"}}}
      responses:
        2XX: {description: The message is delivered.}
        default: {description: "It is sent again, after `Retry-After` if that is given. Redirects are not followed."}
components:
  schemas:
    WebhookMessage:
      type: object
      additionalProperties: false
      required: [id, event, timestamp, text, data]
      properties:
        id: {type: string, description: "The same at every attempt, and so the key by which to drop a duplicate."}
        event: {type: string, enum: [node.needs_attention, node.recovered, rollout.paused, rollout.ended]}
        timestamp: {type: string, format: date-time, description: "When the first thing that it tells was noticed."}
        text: {type: string, maxLength: 4000, description: "For Slack and Mattermost. Its wording may change."}
        url: {type: string, description: "The dashboard's page, with --public-url."}
        data:
          type: object
          additionalProperties: false
          properties:
            problems:
              type: array
              description: Those that the nodes have, or those that have ended; the most serious first.
              items: {$ref: "#/components/schemas/WebhookProblem"}
            nodes: {type: array, description: "Each node at most once.", items: {$ref: "#/components/schemas/WebhookNode"}}
            rollout: {$ref: "#/components/schemas/WebhookRollout"}
    WebhookProblem:
      type: object
      additionalProperties: false
      required: [problem, title, count]
      properties:
        problem: {type: string}
        title: {type: string}
        advice: {type: string}
        count: {type: integer, description: "Of the nodes in this message."}
    WebhookNode:
      type: object
      additionalProperties: false
      required: [uuid, at]
      properties:
        uuid: {type: string, format: uuid}
        name: {type: string}
        provision_state: {type: string}
        problem: {type: string, description: "As in /unironic/attention. Left out if the node has recovered."}
        previous_problem: {type: string, description: "The problem that was last told, if it had not ended."}
        detail: {type: string, description: "The words that show the problem, unescaped; for the first 20 nodes of each problem."}
        deleted: {type: boolean}
        at: {type: string, format: date-time}
    WebhookRollout:
      type: object
      additionalProperties: false
      required: [uuid, runbook, query, state, ended, nodes, succeeded, failed, skipped]
      properties:
        uuid: {type: string, format: uuid}
        runbook: {type: string, description: "Its name."}
        query: {type: string}
        state: {type: string}
        ended: {type: boolean}
        reason: {type: string}
        started_by: {type: string}
        nodes: {type: integer}
        succeeded: {type: integer}
        failed: {type: integer}
        skipped: {type: integer}
