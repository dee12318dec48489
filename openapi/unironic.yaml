# The routes that show what the service is doing. They are served as part of openapi.yaml.
paths:
  /metrics:
    get:
      summary: Show the metrics of this process, for Prometheus
      responses:
        "200": {description: OK, content: {text/plain: {}, "*/*": {}}}
        default: {$ref: "#/components/responses/Error"}
  /unironic/sensors:
    get:
      summary: Show the last readings of all nodes' sensors, for Prometheus
      parameters:
        - name: names
          in: query
          description: "`unironic`, the default, or `ironic` for the names of ironic-prometheus-exporter."
          schema: {type: string}
      responses:
        "200": {description: OK, content: {text/plain: {}, "*/*": {}}}
        default: {$ref: "#/components/responses/Error"}
  /unironic:
    get:
      summary: Show the dashboard
      description: With Keystone, a browser that is not signed in is sent to /unironic/login.
      parameters:
        - {name: local, in: query, description: "Ask for a password of the htpasswd file instead.", schema: {type: string}}
      responses:
        "200": {description: OK, content: {text/html: {}}}
        default: {$ref: "#/components/responses/Error"}
  /unironic/ui/{file}:
    parameters: [{name: file, in: path, required: true, schema: {type: string}}]
    get:
      summary: Get a file of the dashboard. Their names may change.
      responses:
        "200": {description: OK, content: {"*/*": {}}}
        default: {$ref: "#/components/responses/Error"}
  /unironic/login:
    get:
      summary: Show the page for signing in through Keystone. Without Keystone it is not found.
      security: []
      responses:
        "200": {description: OK, content: {text/html: {}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Sign a browser in through Keystone, with a password or an application credential
      description: The answer sets a cookie with the token, which every route takes in place of X-Auth-Token.
      security: []
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                username: {type: string}
                password: {type: string}
                domain: {type: string, description: "The name of the user's domain, if it is not the default one."}
                project: {type: string, description: "A project's name or id, or * for the whole system."}
                application_credential_id: {type: string}
                application_credential_secret: {type: string}
      responses:
        "204": {description: Signed in}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Revoke the cookie's token, and remove the cookie
      security: []
      responses:
        "204": {description: Signed out}
        default: {$ref: "#/components/responses/Error"}
  /unironic/login/{file}:
    parameters: [{name: file, in: path, required: true, schema: {type: string}}]
    get:
      summary: Get a file of the page for signing in. Their names may change.
      security: []
      responses:
        "200": {description: OK, content: {"*/*": {}}}
        default: {$ref: "#/components/responses/Error"}
  /unironic/caller:
    get:
      summary: Show who is calling, and their roles
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Caller"}}}}
        default: {$ref: "#/components/responses/Error"}
  /unironic/attention:
    get:
      summary: List the nodes that need attention, by problem
      parameters:
        - name: cases
          in: query
          description: How many nodes to name for each problem.
          schema: {type: integer, minimum: 1, maximum: 1000, default: 20}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Attention"}}}}
        default: {$ref: "#/components/responses/Error"}
  /unironic/conductors:
    get:
      summary: List the conductors with their leases, and the work of each group
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Loads"}}}}
        default: {$ref: "#/components/responses/Error"}
  /unironic/events:
    get:
      summary: Follow the nodes' history as server-sent events
      description: >-
        The first event is ready or reset. Each after it is named history, and its data is a FullEvent. A project gets
        those of the nodes that it owns, and an empty event named changed for those that it leases. Its stream ends
        when it loses a node.
      parameters:
        - {name: after, in: query, description: "The id of the last event seen.", schema: {type: integer, minimum: 0}}
        - {name: alive, in: query, description: "Send an empty event named alive every 15 s, in place of a comment line.", schema: {type: boolean}}
        - {name: Last-Event-ID, in: header, description: "The same; it wins over after.", schema: {type: integer, minimum: 0}}
      responses:
        "200": {description: OK, content: {text/event-stream: {}}}
        default: {$ref: "#/components/responses/Error"}
  /unironic/nodes:
    get:
      summary: List every node in brief, or search them
      description: With any argument but uuids, the answer is a page of a search. docs/find.md has the query language.
      parameters:
        - &uuids {name: uuids, in: query, description: "Only these nodes, with commas between them.", schema: {type: string}}
        - &q {name: q, in: query, allowEmptyValue: true, description: "A query, such as memory_gb<256 vendor=dell.", schema: {type: string}}
        - &sort {name: sort, in: query, description: "A sortable key; -KEY is descending.", schema: {type: string, default: name}}
        - &columns
          name: columns
          in: query
          description: The keys to show, with commas between them. By default, all that have no dot.
          schema: {type: string}
        - &unknown
          name: unknown
          in: query
          description: List the nodes that were left out for an unknown value, in place of the matches.
          schema: {type: boolean}
        - {name: limit, in: query, description: "0 gives only the counts.", schema: {type: integer, minimum: 0, maximum: 1000, default: 100}}
        - {name: marker, in: query, description: "The next_marker of the page before.", schema: {type: string}}
        - {name: totals, in: query, description: "Also count all the caller's nodes, whatever the query.", schema: {type: boolean}}
        - {name: deleted, in: query, description: "Also list deleted nodes whose name or UUID matches.", schema: {type: boolean}}
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: {anyOf: [{$ref: "#/components/schemas/Fleet"}, {$ref: "#/components/schemas/SearchResult"}]}
        default: {$ref: "#/components/responses/Error"}
  /unironic/nodes.csv:
    get:
      summary: Download all the nodes of a search, as CSV whose texts stay text in a spreadsheet
      parameters: [*uuids, *q, *sort, *columns, *unknown]
      responses:
        "200": {description: OK, content: {text/csv: {}}}
        default: {$ref: "#/components/responses/Error"}
  /unironic/query-keys:
    get:
      summary: List the keys of the query language
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/QueryKeys"}}}}
        default: {$ref: "#/components/responses/Error"}
  /unironic/nodes/{node}:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: Explain a node, or a deleted one
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}}
        default: {$ref: "#/components/responses/Error"}
  /unironic/nodes/{node}/retry:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    post:
      summary: Repeat the failed servicing or manual cleaning of a node, with the same steps
      description: Its maintenance must have been lifted. A project may repeat only a request of its own.
      responses:
        "202": {description: Accepted}
        default: {$ref: "#/components/responses/Error"}
  /unironic/nodes/{node}/console:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: Attach to a node's serial console by WebSocket. Readers and lessees may not.
      description: >-
        Each of the client's messages, of 64 KiB at most, is typed at the machine. The server's binary messages are the
        machine's output, starting with the recent past. Each of its text messages is a ConsoleMessage.
      parameters:
        - name: screen
          in: query
          description: Send a screen's changes in place of the output, and a refusal as the last message.
          schema: {type: boolean}
      responses:
        "101": {description: Switching Protocols}
        default: {$ref: "#/components/responses/Error"}
  /unironic/nodes/{node}/recordings/{id}:
    parameters:
      - {name: node, in: path, required: true, schema: {type: string}}
      - {name: id, in: path, required: true, schema: {type: integer}}
    get:
      summary: Download what the serial console printed during a run, as readable lines. Readers and lessees may not.
      parameters:
        - {name: raw, in: query, description: "The bytes as they came, with their escape sequences.", schema: {type: boolean}}
      responses:
        "200": {description: OK, content: {text/plain: {}, application/octet-stream: {}}}
        default: {$ref: "#/components/responses/Error"}
  /unironic/nodes/{node}/agent-logs/{id}:
    parameters:
      - {name: node, in: path, required: true, schema: {type: string}}
      - {name: id, in: path, required: true, schema: {type: integer}}
    get:
      summary: Download an agent's logs of a failed run. Readers and lessees may not.
      responses:
        "200": {description: OK, content: {application/gzip: {}}}
        default: {$ref: "#/components/responses/Error"}
components:
  schemas:
    Caller:
      type: object
      additionalProperties: false
      required: [user, system_roles, projects, read_only, signed_in, may]
      properties:
        user: {type: string, nullable: true}
        system_roles: {type: array, items: {type: string}}
        projects:
          type: array
          items:
            type: object
            additionalProperties: false
            properties:
              project: {type: string, description: "What a node's owner or lessee must be."}
              name: {type: string, description: "Keystone's name for the project, or empty."}
              roles: {type: array, items: {type: string}}
        read_only: {type: boolean, description: "Whether the user is among --read-only-users."}
        signed_in: {type: boolean, description: "Whether the login is a browser's cookie."}
        may:
          type: object
          description: >-
            Where the caller may switch the power, provision or set maintenance, delete a node, set its traits, and run
            a runbook.
          required: [power, provision, delete, traits, run_runbook]
          additionalProperties:
            type: object
            additionalProperties: false
            required: [everywhere, as_owner, as_lessee]
            properties:
              everywhere: {type: boolean}
              as_owner: {type: array, items: {type: string}, description: "On what these projects own."}
              as_lessee: {type: array, items: {type: string}, description: "On the nodes that these projects lease."}
    NodeSummary:
      type: object
      additionalProperties: false
      required: [uuid, provision_state, since, category]
      properties: &summary
        uuid: {type: string, format: uuid}
        name: {type: string}
        driver: {type: string}
        conductor_group: {type: string}
        resource_class: {type: string}
        provision_state: {type: string}
        since: &time {type: string, format: date-time}
        power_state: {type: string}
        maintenance: {type: boolean}
        fault: {type: string}
        health: {type: string, enum: [Warning, Critical]}
        category: {type: string, enum: [active, available, working, stalled, enrolled, maintenance, failed, deleted]}
        problem: {type: string, description: "Set if the node needs attention. More codes may come."}
    Fleet:
      type: object
      additionalProperties: false
      required: [now, nodes]
      properties:
        now: *time
        nodes: {type: array, items: {$ref: "#/components/schemas/NodeSummary"}}
    SearchResult:
      type: object
      additionalProperties: false
      required: [now, nodes]
      properties:
        now: *time
        nodes:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [uuid, provision_state, since, category, values]
            properties:
              <<: *summary
              owner: {type: string}
              lessee: {type: string}
              values: {type: object, description: "The columns by key. One that is unknown, unset or hidden is absent."}
        next_marker: {type: string, description: "Absent on the last page."}
        total: {type: integer, description: "How many nodes match. Only the first page has the counts."}
        unknown: {type: integer, description: "How many more might match, but have an unknown value."}
        unknown_by_key: &countsByName {type: object, additionalProperties: {type: integer}}
        totals:
          type: object
          additionalProperties: false
          required: [nodes, maintenance, categories, states]
          properties:
            nodes: {type: integer}
            maintenance: {type: integer, description: "Failed nodes too, unlike the category."}
            categories: *countsByName
            states: *countsByName
        deleted:
          type: array
          maxItems: 20
          items:
            type: object
            additionalProperties: false
            required: [uuid, deleted_at]
            properties: {uuid: {type: string, format: uuid}, name: {type: string}, deleted_at: *time}
    QueryKeys:
      type: object
      additionalProperties: false
      required: [keys]
      properties:
        keys:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [name, type, list, sortable, help]
            properties:
              name: {type: string, description: "A family's ends in .KEY, as extra.KEY."}
              aliases: {type: array, items: {type: string}}
              type: {type: string, enum: [text, number, version, boolean]}
              list: {type: boolean}
              sortable: {type: boolean}
              values: {type: array, items: {type: string}}
              help: {type: string}
    Attention:
      type: object
      additionalProperties: false
      required: [now, nodes, groups]
      properties:
        now: *time
        nodes: {type: integer, description: "The size of the fleet."}
        groups:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [problem, title, advice, count, nodes]
            properties:
              problem: {type: string}
              title: {type: string}
              advice: {type: string}
              count: {type: integer}
              nodes:
                type: array
                items: {type: object, additionalProperties: false, properties: {<<: *summary, text: {type: string}}}
    Cause:
      type: object
      additionalProperties: false
      required: [code, severity, text, by]
      properties:
        at: *time
        code: {type: string}
        severity: {type: string}
        change: {type: string}
        text: {type: string}
        by: {type: string}
        request_id: {type: string}
    ConsoleMessage:
      type: object
      additionalProperties: false
      properties:
        node: {type: string, description: "The node's UUID."}
        state: {type: string, enum: [connecting, live, in_use, login_refused, host_key_changed, unsupported, unavailable, closed]}
        reason: {type: string}
        dropped: {type: string, description: Why input did not reach the machine.}
        screen:
          type: object
          additionalProperties: false
          required: [columns, rows, changed]
          properties:
            columns: {type: integer}
            rows: {type: integer}
            scrolled: {type: array, items: {type: string}, description: The rows that were scrolled off or cleared.}
            application_keys: {type: boolean, description: "The arrows are to send ESC O, and not ESC [."}
            changed:
              type: object
              description: The new content of rows, by their number from 0.
              additionalProperties:
                type: array
                items:
                  type: object
                  additionalProperties: false
                  required: [text]
                  properties:
                    text: {type: string}
                    color: {type: string, example: bright-red}
                    background: {type: string}
                    bold: {type: boolean}
                    underline: {type: boolean}
                    reverse: {type: boolean}
                    cursor: {type: boolean}
    Explanation:
      type: object
      additionalProperties: false
      required: [now, uuid, provision_state, since, category, deleted, cause]
      properties:
        <<: *summary
        now: *time
        deleted: {type: boolean}
        owner: {type: string}
        lessee: {type: string}
        protected: {type: boolean}
        live_console: {type: string, description: "The path of the console's WebSocket, if the caller may open it."}
        target_provision_state: {type: string}
        cause: {$ref: "#/components/schemas/Cause"}
        request: {$ref: "#/components/schemas/Cause"}
        maintenance_cause: {$ref: "#/components/schemas/Cause"}
        last_error: {type: string}
        warnings: {type: array, items: {$ref: "#/components/schemas/Cause"}}
        notes: {type: array, items: {type: string}}
        health_report:
          type: object
          additionalProperties: false
          required: [level, since, text]
          properties:
            level: {type: string, enum: [Warning, Critical]}
            since: *time
            text: {type: string}
            entry: &logEntry
              type: object
              additionalProperties: false
              required: [log, found_at, message]
              properties:
                log: {type: string}
                id: {type: string}
                bmc_time: *time
                found_at: *time
                severity: {type: string, enum: [OK, Warning, Critical]}
                message: {type: string}
                may_be_old: {type: boolean}
        hardware_log:
          type: object
          additionalProperties: false
          required: [note]
          properties:
            note: {type: string}
            pending: {type: boolean}
            error: {type: string}
            read_at: *time
            entries: {type: array, items: *logEntry}
            earlier: {type: array, items: *logEntry}
        work:
          type: object
          additionalProperties: false
          required: [operation, purpose, steps, done]
          properties:
            operation: {type: string}
            purpose: {type: string}
            steps:
              type: array
              items:
                type: object
                additionalProperties: false
                properties: &step {name: {type: string}, task: {type: string}}
            done: {type: integer}
            step_since: *time
            conductor: {type: string}
            waiting_for: {type: string}
            deadline: *time
            stalled: {type: boolean, description: "No conductor is there to go on with it."}
            failure: {type: string}
        boot:
          type: object
          additionalProperties: false
          properties:
            milestones: {type: array, items: {type: object, additionalProperties: false, properties: {name: {type: string}, at: *time}}}
            agent_version: {type: string}
            last_heartbeat: *time
        console:
          description: The serial console of the boot that has failed or is under way. Not for readers and lessees.
          type: object
          additionalProperties: false
          properties:
            operation: {type: string}
            lines: {type: array, items: {type: string}}
            note: {type: string, description: "Why nothing, or not all, was recorded."}
            path: {type: string}
        recordings:
          description: Oldest first. Not for readers and lessees.
          type: array
          items:
            type: object
            additionalProperties: false
            properties:
              id: {type: integer}
              operation: {type: string}
              request_id: {type: string}
              started_at: *time
              ended_at: *time
              outcome: {type: string, enum: [running, done, failed, interrupted]}
              size: {type: integer}
              path: {type: string}
        agent_logs:
          description: Each has a path only for a caller who may download it.
          type: array
          items:
            type: object
            additionalProperties: false
            properties: {id: {type: integer}, at: *time, operation: {type: string}, size: {type: integer}, path: {type: string}}
        problem_title: {type: string}
        advice: {type: string}
        ways_out:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [text]
            properties:
              text: {type: string}
              commands: {type: array, items: {type: string}}
              action: {$ref: "#/components/schemas/Action"}
        timeline:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [name, operation, started_at, outcome]
            properties:
              <<: *step
              operation: {type: string}
              request_id: {type: string}
              started_at: *time
              ended_at: *time
              outcome: {type: string, enum: [done, failed, interrupted, running, stalled]}
        history_is_cut: {type: boolean, description: "/unironic/history may have older events."}
        history: {type: array, maxItems: 200, items: {$ref: "#/components/schemas/Cause"}}
    Action:
      description: A way out as requests. It is left out if the caller may not make them all, or must supply a value.
      type: object
      additionalProperties: false
      required: [id, label, requests, erases_disks, deletes_node]
      properties:
        id: {type: string, description: "The same for the same way on any node."}
        label: {type: string}
        erases_disks: {type: boolean}
        deletes_node: {type: boolean}
        lifts_maintenance: {type: string, description: "A sentence that says whose maintenance ends, and its reason."}
        requests:
          description: To be sent in order, until one is refused.
          type: array
          items:
            type: object
            additionalProperties: false
            required: [method, path, version]
            properties:
              method: {type: string}
              path: {type: string}
              version: {type: string, description: "For X-OpenStack-Ironic-API-Version."}
              body: {type: object, additionalProperties: false, properties: {target: {type: string}, reason: {type: string}}}
    Loads:
      type: object
      additionalProperties: false
      required: [now, conductors, groups]
      properties:
        now: *time
        conductors:
          type: array
          items:
            type: object
            additionalProperties: false
            properties:
              name: {type: string}
              conductor_group: {type: string}
              alive: {type: boolean}
              started_at: *time
              renewed_at: *time
              heard_at: *time
              pid: {type: integer}
              expires_at: *time
              plans: {type: integer}
              polls: {type: integer}
              nodes: {type: array, items: {type: object, additionalProperties: false, properties: {uuid: {type: string}, name: {type: string}}}}
        groups:
          type: array
          items:
            type: object
            additionalProperties: false
            properties:
              conductor_group: {type: string}
              nodes: {type: integer}
              running: {type: integer}
              due: {type: integer}
              waiting: {type: integer}
              stalled: {type: integer}
