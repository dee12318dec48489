openapi: 3.0.3
info:
  title: unironic
  version: "1.115"
  description: >-
    The API of OpenStack Ironic as unironic serves it, and unironic's additions under /unironic/.
    x-since is the microversion in which a route or field appeared. The arguments of an action may be
    given in the body or in the query.
  license: {name: Apache-2.0}
security: [{}, {basic: []}, {token: []}]
paths:
  /:
    get:
      summary: List the API versions
      security: []
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Root"}}}}
        default: {$ref: "#/components/responses/Error"}
    head:
      summary: List the API versions
      security: []
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK}
        default: {$ref: "#/components/responses/Error"}
  /v1:
    get:
      summary: List the collections
      security: []
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Index"}}}}
        default: {$ref: "#/components/responses/Error"}
    head:
      summary: List the collections
      security: []
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK}
        default: {$ref: "#/components/responses/Error"}
  /v1/allocations:
    get:
      summary: List the allocations
      x-since: "1.52"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/fields"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/node"}
        - {$ref: "#/components/parameters/owner"}
        - {$ref: "#/components/parameters/resource_class"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
        - {$ref: "#/components/parameters/state"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/AllocationList"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Create an allocation
      x-since: "1.52"
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewAllocation"}}}}
      responses:
        "201": {description: Created, content: {application/json: {schema: {$ref: "#/components/schemas/Allocation"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/allocations/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      summary: Show an allocation
      x-since: "1.52"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/fields"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Allocation"}}}}
        default: {$ref: "#/components/responses/Error"}
    patch:
      summary: Change an allocation
      x-since: "1.57"
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Patch"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Allocation"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Delete an allocation
      x-since: "1.52"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /v1/chassis:
    get:
      summary: List the chassis
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/detail"}
        - {$ref: "#/components/parameters/fields"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ChassisList"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Create a chassis
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewChassis"}}}}
      responses:
        "201": {description: Created, content: {application/json: {schema: {$ref: "#/components/schemas/Chassis"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/chassis/detail:
    get:
      summary: List the chassis in full
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ChassisList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/chassis/{chassis}/nodes:
    parameters: [{name: chassis, in: path, required: true, schema: {type: string}}]
    get:
      summary: List the nodes of a chassis
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/associated"}
        - {$ref: "#/components/parameters/chassis_uuid"}
        - {$ref: "#/components/parameters/conductor"}
        - {$ref: "#/components/parameters/conductor_group"}
        - {$ref: "#/components/parameters/description_contains"}
        - {$ref: "#/components/parameters/detail"}
        - {$ref: "#/components/parameters/driver"}
        - {$ref: "#/components/parameters/fault"}
        - {$ref: "#/components/parameters/fields"}
        - {$ref: "#/components/parameters/include_children"}
        - {$ref: "#/components/parameters/instance_name"}
        - {$ref: "#/components/parameters/instance_uuid"}
        - {$ref: "#/components/parameters/lessee"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/maintenance"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/owner"}
        - {$ref: "#/components/parameters/parent_node"}
        - {$ref: "#/components/parameters/project"}
        - {$ref: "#/components/parameters/provision_state"}
        - {$ref: "#/components/parameters/resource_class"}
        - {$ref: "#/components/parameters/retired"}
        - {$ref: "#/components/parameters/shard"}
        - {$ref: "#/components/parameters/sharded"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/NodeList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/chassis/{chassis}/nodes/detail:
    parameters: [{name: chassis, in: path, required: true, schema: {type: string}}]
    get:
      summary: List the nodes of a chassis in full
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/associated"}
        - {$ref: "#/components/parameters/chassis_uuid"}
        - {$ref: "#/components/parameters/conductor"}
        - {$ref: "#/components/parameters/conductor_group"}
        - {$ref: "#/components/parameters/description_contains"}
        - {$ref: "#/components/parameters/driver"}
        - {$ref: "#/components/parameters/fault"}
        - {$ref: "#/components/parameters/include_children"}
        - {$ref: "#/components/parameters/instance_name"}
        - {$ref: "#/components/parameters/instance_uuid"}
        - {$ref: "#/components/parameters/lessee"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/maintenance"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/owner"}
        - {$ref: "#/components/parameters/parent_node"}
        - {$ref: "#/components/parameters/project"}
        - {$ref: "#/components/parameters/provision_state"}
        - {$ref: "#/components/parameters/resource_class"}
        - {$ref: "#/components/parameters/retired"}
        - {$ref: "#/components/parameters/shard"}
        - {$ref: "#/components/parameters/sharded"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/NodeList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/chassis/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      summary: Show a chassis
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/fields"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Chassis"}}}}
        default: {$ref: "#/components/responses/Error"}
    patch:
      summary: Change a chassis
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Patch"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Chassis"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Delete a chassis
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /v1/conductors:
    get:
      summary: List the conductors
      x-since: "1.49"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/detail"}
        - {$ref: "#/components/parameters/fields"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ConductorList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/conductors/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      summary: Show a conductor
      x-since: "1.49"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/fields"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Conductor"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/continue_inspection:
    post:
      summary: Take an agent's inventory. At 1.1 the answer is the node's UUID, and from 1.84 that of a lookup
      security: []
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/node_uuid"}
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses:
        "202": {description: Accepted, content: {application/json: {schema: {oneOf: [{$ref: "#/components/schemas/Inspected"}, {$ref: "#/components/schemas/Lookup"}]}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/deploy_templates:
    get:
      summary: List the deploy templates
      x-since: "1.55"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/detail"}
        - {$ref: "#/components/parameters/fields"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/DeployTemplateList"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Create a deploy template
      x-since: "1.55"
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewDeployTemplate"}}}}
      responses:
        "201": {description: Created, content: {application/json: {schema: {$ref: "#/components/schemas/DeployTemplate"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/deploy_templates/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      summary: Show a deploy template
      x-since: "1.55"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/fields"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/DeployTemplate"}}}}
        default: {$ref: "#/components/responses/Error"}
    patch:
      summary: Change a deploy template
      x-since: "1.55"
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Patch"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/DeployTemplate"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Delete a deploy template
      x-since: "1.55"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /v1/drivers:
    get:
      summary: List the drivers
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/detail"}
        - {$ref: "#/components/parameters/fields"}
        - {$ref: "#/components/parameters/type"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/DriverList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/drivers/{driver}:
    parameters: [{name: driver, in: path, required: true, schema: {type: string}}]
    get:
      summary: Show a driver
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/fields"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Driver"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/drivers/{driver}/properties:
    parameters: [{name: driver, in: path, required: true, schema: {type: string}}]
    get:
      summary: Describe a driver's driver_info keys
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Descriptions"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/drivers/{driver}/raid/logical_disk_properties:
    parameters: [{name: driver, in: path, required: true, schema: {type: string}}]
    get:
      summary: Describe the members of a logical disk
      x-since: "1.12"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Descriptions"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/drivers/{driver}/vendor_passthru:
    parameters: [{name: driver, in: path, required: true, schema: {type: string}}]
    get:
      summary: Refused, since no driver has a method of its own
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {name: method, in: query, required: true, schema: {type: string}}
      responses:
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Refused, since no driver has a method of its own
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {name: method, in: query, required: true, schema: {type: string}}
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses:
        default: {$ref: "#/components/responses/Error"}
    put:
      summary: Refused, since no driver has a method of its own
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {name: method, in: query, required: true, schema: {type: string}}
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses:
        default: {$ref: "#/components/responses/Error"}
    patch:
      summary: Refused, since no driver has a method of its own
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {name: method, in: query, required: true, schema: {type: string}}
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses:
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Refused, since no driver has a method of its own
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {name: method, in: query, required: true, schema: {type: string}}
      responses:
        default: {$ref: "#/components/responses/Error"}
  /v1/drivers/{driver}/vendor_passthru/{method}:
    parameters: [{name: driver, in: path, required: true, schema: {type: string}}, {name: method, in: path, required: true, schema: {type: string}}]
    get:
      summary: Refused, since no driver has a method of its own
      parameters:
        - {$ref: "#/components/parameters/version"}
      responses:
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Refused, since no driver has a method of its own
      parameters:
        - {$ref: "#/components/parameters/version"}
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses:
        default: {$ref: "#/components/responses/Error"}
    put:
      summary: Refused, since no driver has a method of its own
      parameters:
        - {$ref: "#/components/parameters/version"}
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses:
        default: {$ref: "#/components/responses/Error"}
    patch:
      summary: Refused, since no driver has a method of its own
      parameters:
        - {$ref: "#/components/parameters/version"}
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses:
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Refused, since no driver has a method of its own
      parameters:
        - {$ref: "#/components/parameters/version"}
      responses:
        default: {$ref: "#/components/responses/Error"}
  /v1/drivers/{driver}/vendor_passthru/methods:
    parameters: [{name: driver, in: path, required: true, schema: {type: string}}]
    get:
      summary: List a driver's own methods, of which there are none
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {type: object, additionalProperties: {$ref: "#/components/schemas/VendorMethod"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/events:
    post:
      summary: Check Neutron's port events, which have no effect
      x-since: "1.54"
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [events]
              properties:
                events: {type: array, items: {type: object}}
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /v1/heartbeat/{node}:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    post:
      summary: Take an agent's heartbeat
      x-since: "1.22"
      security: []
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [callback_url]
              properties:
                agent_status: {type: string}
                agent_status_message: {type: string}
                agent_token: {type: string}
                agent_verify_ca: {type: string}
                agent_version: {type: string}
                callback_url: {type: string}
      responses:
        "202": {description: Accepted}
        default: {$ref: "#/components/responses/Error"}
  /v1/inspection_rules:
    get:
      summary: List the inspection rules
      x-since: "1.96"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/detail"}
        - {$ref: "#/components/parameters/fields"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/phase"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/InspectionRuleList"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Create an inspection rule
      x-since: "1.96"
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewInspectionRule"}}}}
      responses:
        "201": {description: Created, content: {application/json: {schema: {$ref: "#/components/schemas/InspectionRule"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/inspection_rules/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      summary: Show an inspection rule
      x-since: "1.96"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/fields"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/InspectionRule"}}}}
        default: {$ref: "#/components/responses/Error"}
    patch:
      summary: Change an inspection rule
      x-since: "1.96"
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Patch"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/InspectionRule"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Delete an inspection rule
      x-since: "1.96"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /v1/lookup:
    get:
      summary: Tell an agent its node
      x-since: "1.22"
      security: []
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/addresses"}
        - {$ref: "#/components/parameters/node_uuid"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Lookup"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes:
    get:
      summary: List the nodes
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/associated"}
        - {$ref: "#/components/parameters/chassis_uuid"}
        - {$ref: "#/components/parameters/conductor"}
        - {$ref: "#/components/parameters/conductor_group"}
        - {$ref: "#/components/parameters/description_contains"}
        - {$ref: "#/components/parameters/detail"}
        - {$ref: "#/components/parameters/driver"}
        - {$ref: "#/components/parameters/fault"}
        - {$ref: "#/components/parameters/fields"}
        - {$ref: "#/components/parameters/include_children"}
        - {$ref: "#/components/parameters/instance_name"}
        - {$ref: "#/components/parameters/instance_uuid"}
        - {$ref: "#/components/parameters/lessee"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/maintenance"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/owner"}
        - {$ref: "#/components/parameters/parent_node"}
        - {$ref: "#/components/parameters/project"}
        - {$ref: "#/components/parameters/provision_state"}
        - {$ref: "#/components/parameters/resource_class"}
        - {$ref: "#/components/parameters/retired"}
        - {$ref: "#/components/parameters/shard"}
        - {$ref: "#/components/parameters/sharded"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/NodeList"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Create a node
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewNode"}}}}
      responses:
        "201": {description: Created, content: {application/json: {schema: {$ref: "#/components/schemas/Node"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/detail:
    get:
      summary: List the nodes in full
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/associated"}
        - {$ref: "#/components/parameters/chassis_uuid"}
        - {$ref: "#/components/parameters/conductor"}
        - {$ref: "#/components/parameters/conductor_group"}
        - {$ref: "#/components/parameters/description_contains"}
        - {$ref: "#/components/parameters/driver"}
        - {$ref: "#/components/parameters/fault"}
        - {$ref: "#/components/parameters/include_children"}
        - {$ref: "#/components/parameters/instance_name"}
        - {$ref: "#/components/parameters/instance_uuid"}
        - {$ref: "#/components/parameters/lessee"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/maintenance"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/owner"}
        - {$ref: "#/components/parameters/parent_node"}
        - {$ref: "#/components/parameters/project"}
        - {$ref: "#/components/parameters/provision_state"}
        - {$ref: "#/components/parameters/resource_class"}
        - {$ref: "#/components/parameters/retired"}
        - {$ref: "#/components/parameters/shard"}
        - {$ref: "#/components/parameters/sharded"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/NodeList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/states/console/{node}:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: Show a node's console
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Console"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/validate:
    get:
      summary: Check the interfaces of the node in the query
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/node"}
        - {$ref: "#/components/parameters/node_uuid"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Validation"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: Show a node
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/fields"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Node"}}}}
        default: {$ref: "#/components/responses/Error"}
    patch:
      summary: Change a node
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/reset_interfaces"}
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Patch"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Node"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Delete a node
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/allocation:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: Show a node's allocation
      x-since: "1.52"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/fields"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Allocation"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Delete a node's allocation
      x-since: "1.52"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/bios:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: List the BIOS settings, as last read from the BMC
      x-since: "1.40"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/detail"}
        - {$ref: "#/components/parameters/fields"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/BIOSSettings"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/bios/{setting}:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}, {name: setting, in: path, required: true, schema: {type: string}}]
    get:
      summary: Show a BIOS setting, under its name
      x-since: "1.40"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {type: object, minProperties: 1, maxProperties: 1, additionalProperties: {$ref: "#/components/schemas/BIOSSetting"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/children:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: List a node's children
      x-since: "1.83"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Children"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/firmware:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: List the firmware components, as last read from the BMC
      x-since: "1.86"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/detail"}
        - {$ref: "#/components/parameters/fields"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Firmware"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/history:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: List the history events of a node
      x-since: "1.78"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/detail"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/EventList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/history/detail:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: List the history events of a node in full
      x-since: "1.78"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/EventList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/history/{id}:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}, {name: id, in: path, required: true, schema: {type: string}}]
    get:
      summary: Show a history event
      x-since: "1.78"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Event"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/inventory:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: Show what the last inspection found
      x-since: "1.81"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Inventory"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/maintenance:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    put:
      summary: Set maintenance
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                reason: {type: string}
      responses:
        "202": {description: Accepted}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Lift maintenance
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "202": {description: Accepted}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/management/boot_device:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: Ask the BMC for the boot device
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/BootDevice"}}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      summary: Set the boot device
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [boot_device]
              properties:
                boot_device: {type: string}
                persistent: {type: boolean}
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/management/boot_device/supported:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: Ask the BMC what the machine can boot
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/BootDevices"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/management/indicators:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: List the indicator lights
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Indicators"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/management/indicators/{indicator}:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}, {name: indicator, in: path, required: true, schema: {type: string}}]
    get:
      summary: Read a light, named as ID@component
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/IndicatorState"}}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      summary: Switch a light, named as ID@component
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [state]
              properties:
                state: {type: string}
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/management/inject_nmi:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    put:
      summary: Send the machine a non-maskable interrupt
      x-since: "1.29"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/portgroups:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: List the portgroups of a node
      x-since: "1.24"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/address"}
        - {$ref: "#/components/parameters/conductor_groups"}
        - {$ref: "#/components/parameters/detail"}
        - {$ref: "#/components/parameters/fields"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/node"}
        - {$ref: "#/components/parameters/shard"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/PortgroupList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/portgroups/detail:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: List the portgroups of a node in full
      x-since: "1.24"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/address"}
        - {$ref: "#/components/parameters/conductor_groups"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/node"}
        - {$ref: "#/components/parameters/shard"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/PortgroupList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/ports:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: List the ports of a node
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/address"}
        - {$ref: "#/components/parameters/conductor_groups"}
        - {$ref: "#/components/parameters/description_contains"}
        - {$ref: "#/components/parameters/detail"}
        - {$ref: "#/components/parameters/fields"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/node"}
        - {$ref: "#/components/parameters/node_uuid"}
        - {$ref: "#/components/parameters/portgroup"}
        - {$ref: "#/components/parameters/shard"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/PortList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/ports/detail:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: List the ports of a node in full
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/address"}
        - {$ref: "#/components/parameters/conductor_groups"}
        - {$ref: "#/components/parameters/description_contains"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/node"}
        - {$ref: "#/components/parameters/node_uuid"}
        - {$ref: "#/components/parameters/portgroup"}
        - {$ref: "#/components/parameters/shard"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/PortList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/states:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: Show a node's states
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/States"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/states/boot_mode:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    put:
      summary: Set the boot mode. A failure shows in last_error
      x-since: "1.76"
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [target]
              properties:
                target: {type: string, enum: [bios, uefi]}
      responses:
        "202": {description: Accepted}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/states/console:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: Show a node's console
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Console"}}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      summary: Switch a node's console on or off
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [enabled]
              properties:
                enabled: {type: boolean}
      responses:
        "202": {description: Accepted}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/states/power:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    put:
      summary: Ask for a power action
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [target]
              properties:
                target: {type: string}
                timeout: {type: integer, minimum: 1}
      responses:
        "202": {description: Accepted}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/states/provision:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    put:
      summary: Ask for a provision verb
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [target]
              properties:
                clean_steps: {type: array, items: {$ref: "#/components/schemas/ManualStep"}}
                configdrive: {oneOf: [{type: string}, {type: object}]}
                deploy_steps: {type: array, items: {$ref: "#/components/schemas/DeployStep"}}
                disable_ramdisk: {type: boolean}
                rescue_password: {type: string}
                runbook: {type: string}
                service_steps: {type: array, items: {$ref: "#/components/schemas/ManualStep"}}
                target: {type: string}
      responses:
        "202": {description: Accepted}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/states/raid:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    put:
      summary: Set the target RAID configuration
      x-since: "1.12"
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/states/secure_boot:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    put:
      summary: Switch secure boot. A failure shows in last_error
      x-since: "1.76"
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [target]
              properties:
                target: {type: boolean}
      responses:
        "202": {description: Accepted}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/traits:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: List traits
      x-since: "1.37"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Traits"}}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      summary: Replace all traits
      x-since: "1.37"
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [traits]
              properties:
                traits: {type: array, items: {type: string}}
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Remove all traits
      x-since: "1.37"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/traits/{trait}:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}, {name: trait, in: path, required: true, schema: {type: string}}]
    put:
      summary: Add a trait
      x-since: "1.37"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Remove a trait
      x-since: "1.37"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/validate:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: Check a node's interfaces
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Validation"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/vendor_passthru:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: Call a method of the node's vendor interface
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {name: method, in: query, required: true, schema: {type: string}}
        - {$ref: "#/components/parameters/subscription"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/VendorResult"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Call a method of the node's vendor interface
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {name: method, in: query, required: true, schema: {type: string}}
        - {$ref: "#/components/parameters/subscription"}
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/VendorResult"}}}}
        "202": {description: Accepted}
        default: {$ref: "#/components/responses/Error"}
    put:
      summary: Call a method of the node's vendor interface
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {name: method, in: query, required: true, schema: {type: string}}
        - {$ref: "#/components/parameters/subscription"}
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/VendorResult"}}}}
        default: {$ref: "#/components/responses/Error"}
    patch:
      summary: Call a method of the node's vendor interface
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {name: method, in: query, required: true, schema: {type: string}}
        - {$ref: "#/components/parameters/subscription"}
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/VendorResult"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Call a method of the node's vendor interface
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {name: method, in: query, required: true, schema: {type: string}}
        - {$ref: "#/components/parameters/subscription"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/VendorResult"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/vendor_passthru/{method}:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}, {name: method, in: path, required: true, schema: {type: string}}]
    get:
      summary: Call a method of the node's vendor interface
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/subscription"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/VendorResult"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Call a method of the node's vendor interface
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/subscription"}
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/VendorResult"}}}}
        "202": {description: Accepted}
        default: {$ref: "#/components/responses/Error"}
    put:
      summary: Call a method of the node's vendor interface
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/subscription"}
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/VendorResult"}}}}
        default: {$ref: "#/components/responses/Error"}
    patch:
      summary: Call a method of the node's vendor interface
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/subscription"}
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/VendorResult"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Call a method of the node's vendor interface
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/subscription"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/VendorResult"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/vendor_passthru/methods:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: List the methods of the node's vendor interface
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {type: object, additionalProperties: {$ref: "#/components/schemas/VendorMethod"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/vifs:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: List VIFs, of which the noop network has none
      x-since: "1.28"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/VIFs"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Accept a VIF, which the noop network ignores
      x-since: "1.28"
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/vifs/{id}:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}, {name: id, in: path, required: true, schema: {type: string}}]
    delete:
      summary: Accept the removal of a VIF
      x-since: "1.28"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/vmedia:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: List the virtual drives
      x-since: "1.93"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/VirtualDrive"}}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Have the BMC attach an image from its origin. A failure shows in last_error
      x-since: "1.89"
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [device_type, image_url]
              properties:
                device_type: {type: string, enum: [cdrom, disk, floppy]}
                image_download_source: {type: string, enum: [http, local, swift], description: It has no effect.}
                image_url: {type: string}
      responses:
        "204": {description: Accepted}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Empty the virtual drives of some kinds, or all. A failure shows in last_error
      x-since: "1.89"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/device_types"}
      responses:
        "204": {description: Accepted}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/vmedia/{device_types}:
    parameters:
      - {name: node, in: path, required: true, schema: {type: string}}
      - {name: device_types, in: path, required: true, description: "cdrom, disk or floppy, separated by commas", schema: {type: string}}
    delete:
      summary: Empty the virtual drives of some kinds. A failure shows in last_error
      x-since: "1.89"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "204": {description: Accepted}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/volume:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: Link to the volume resources
      x-since: "1.32"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Volume"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/volume/connectors:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: List the volume connectors of a node
      x-since: "1.32"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/detail"}
        - {$ref: "#/components/parameters/fields"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/node"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/VolumeConnectorList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/volume/targets:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    get:
      summary: List the volume targets of a node
      x-since: "1.32"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/detail"}
        - {$ref: "#/components/parameters/fields"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/node"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/VolumeTargetList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/portgroups:
    get:
      summary: List the portgroups
      x-since: "1.23"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/address"}
        - {$ref: "#/components/parameters/conductor_groups"}
        - {$ref: "#/components/parameters/detail"}
        - {$ref: "#/components/parameters/fields"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/node"}
        - {$ref: "#/components/parameters/shard"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/PortgroupList"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Create a portgroup
      x-since: "1.23"
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewPortgroup"}}}}
      responses:
        "201": {description: Created, content: {application/json: {schema: {$ref: "#/components/schemas/Portgroup"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/portgroups/detail:
    get:
      summary: List the portgroups in full
      x-since: "1.23"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/address"}
        - {$ref: "#/components/parameters/conductor_groups"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/node"}
        - {$ref: "#/components/parameters/shard"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/PortgroupList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/portgroups/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      summary: Show a portgroup
      x-since: "1.23"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/fields"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Portgroup"}}}}
        default: {$ref: "#/components/responses/Error"}
    patch:
      summary: Change a portgroup
      x-since: "1.23"
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Patch"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Portgroup"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Delete a portgroup
      x-since: "1.23"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /v1/portgroups/{portgroup}/ports:
    parameters: [{name: portgroup, in: path, required: true, schema: {type: string}}]
    get:
      summary: List the ports of a portgroup
      x-since: "1.24"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/address"}
        - {$ref: "#/components/parameters/conductor_groups"}
        - {$ref: "#/components/parameters/description_contains"}
        - {$ref: "#/components/parameters/detail"}
        - {$ref: "#/components/parameters/fields"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/node"}
        - {$ref: "#/components/parameters/node_uuid"}
        - {$ref: "#/components/parameters/portgroup"}
        - {$ref: "#/components/parameters/shard"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/PortList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/portgroups/{portgroup}/ports/detail:
    parameters: [{name: portgroup, in: path, required: true, schema: {type: string}}]
    get:
      summary: List the ports of a portgroup in full
      x-since: "1.24"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/address"}
        - {$ref: "#/components/parameters/conductor_groups"}
        - {$ref: "#/components/parameters/description_contains"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/node"}
        - {$ref: "#/components/parameters/node_uuid"}
        - {$ref: "#/components/parameters/portgroup"}
        - {$ref: "#/components/parameters/shard"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/PortList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/ports:
    get:
      summary: List the ports
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/address"}
        - {$ref: "#/components/parameters/conductor_groups"}
        - {$ref: "#/components/parameters/description_contains"}
        - {$ref: "#/components/parameters/detail"}
        - {$ref: "#/components/parameters/fields"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/node"}
        - {$ref: "#/components/parameters/node_uuid"}
        - {$ref: "#/components/parameters/portgroup"}
        - {$ref: "#/components/parameters/shard"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/PortList"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Create a port
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewPort"}}}}
      responses:
        "201": {description: Created, content: {application/json: {schema: {$ref: "#/components/schemas/Port"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/ports/detail:
    get:
      summary: List the ports in full
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/address"}
        - {$ref: "#/components/parameters/conductor_groups"}
        - {$ref: "#/components/parameters/description_contains"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/node"}
        - {$ref: "#/components/parameters/node_uuid"}
        - {$ref: "#/components/parameters/portgroup"}
        - {$ref: "#/components/parameters/shard"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/PortList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/ports/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      summary: Show a port
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/fields"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Port"}}}}
        default: {$ref: "#/components/responses/Error"}
    patch:
      summary: Change a port
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Patch"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Port"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Delete a port
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /v1/runbooks:
    get:
      summary: List the runbooks
      x-since: "1.92"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/detail"}
        - {$ref: "#/components/parameters/fields"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/project"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/RunbookList"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Create a runbook
      x-since: "1.92"
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewRunbook"}}}}
      responses:
        "201": {description: Created, content: {application/json: {schema: {$ref: "#/components/schemas/Runbook"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/runbooks/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      summary: Show a runbook
      x-since: "1.92"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/fields"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Runbook"}}}}
        default: {$ref: "#/components/responses/Error"}
    patch:
      summary: Change a runbook
      x-since: "1.92"
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Patch"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Runbook"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Delete a runbook
      x-since: "1.92"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /v1/runbooks/{id}/traits:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      summary: List traits
      x-since: "1.112"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Traits"}}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      summary: Replace all traits
      x-since: "1.112"
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [traits]
              properties:
                traits: {type: array, items: {type: string}}
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Remove all traits
      x-since: "1.112"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /v1/runbooks/{id}/traits/{trait}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}, {name: trait, in: path, required: true, schema: {type: string}}]
    put:
      summary: Add a trait
      x-since: "1.112"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Remove a trait
      x-since: "1.112"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /v1/shards:
    get:
      summary: Count the nodes of each shard
      x-since: "1.82"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Shards"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/volume:
    get:
      summary: Link to the volume resources
      x-since: "1.32"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Volume"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/volume/connectors:
    get:
      summary: List the volume connectors
      x-since: "1.32"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/detail"}
        - {$ref: "#/components/parameters/fields"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/node"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/VolumeConnectorList"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Create a volume connector
      x-since: "1.32"
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewVolumeConnector"}}}}
      responses:
        "201": {description: Created, content: {application/json: {schema: {$ref: "#/components/schemas/VolumeConnector"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/volume/connectors/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      summary: Show a volume connector
      x-since: "1.32"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/fields"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/VolumeConnector"}}}}
        default: {$ref: "#/components/responses/Error"}
    patch:
      summary: Change a volume connector
      x-since: "1.32"
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Patch"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/VolumeConnector"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Delete a volume connector
      x-since: "1.32"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /v1/volume/targets:
    get:
      summary: List the volume targets
      x-since: "1.32"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/detail"}
        - {$ref: "#/components/parameters/fields"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/marker"}
        - {$ref: "#/components/parameters/node"}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/VolumeTargetList"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Create a volume target
      x-since: "1.32"
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewVolumeTarget"}}}}
      responses:
        "201": {description: Created, content: {application/json: {schema: {$ref: "#/components/schemas/VolumeTarget"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/volume/targets/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      summary: Show a volume target
      x-since: "1.32"
      parameters:
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/fields"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/VolumeTarget"}}}}
        default: {$ref: "#/components/responses/Error"}
    patch:
      summary: Change a volume target
      x-since: "1.32"
      parameters: [{$ref: "#/components/parameters/version"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Patch"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/VolumeTarget"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Delete a volume target
      x-since: "1.32"
      parameters: [{$ref: "#/components/parameters/version"}]
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /unironic/history:
    get:
      summary: List a node's events with their reasons, for deleted nodes too
      parameters:
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/marker"}
        - {name: node, in: query, required: true, schema: {type: string}}
        - {$ref: "#/components/parameters/sort_dir"}
        - {$ref: "#/components/parameters/sort_key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/FullEventList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /unironic/live:
    get:
      summary: Tell whether the process runs and needs no restart
      security: []
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}}
        default: {$ref: "#/components/responses/Error"}
    head:
      summary: Tell whether the process runs and needs no restart
      security: []
      responses:
        "200": {description: OK}
        default: {$ref: "#/components/responses/Error"}
  /unironic/openapi.json:
    get:
      summary: Show this description
      responses:
        "200": {description: OK, content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
  /unironic/ready:
    get:
      summary: Tell whether the process can do its job
      security: []
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}}
        default: {$ref: "#/components/responses/Error"}
    head:
      summary: Tell whether the process can do its job
      security: []
      responses:
        "200": {description: OK}
        default: {$ref: "#/components/responses/Error"}
components:
  securitySchemes:
    basic: {type: http, scheme: basic}
    token: {type: apiKey, in: header, name: X-Auth-Token, description: "A Keystone token, with --keystone-url."}
  responses:
    Error: {description: Refused or failed, content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
  parameters:
    version: {name: X-OpenStack-Ironic-API-Version, in: header, description: "1.1 to 1.115, or latest. The default is 1.1.", schema: {type: string}}
    address: {name: address, in: query, schema: {type: string}}
    addresses: {name: addresses, in: query, description: "MACs, with commas between them.", schema: {type: string}}
    associated: {name: associated, in: query, schema: {type: boolean}}
    chassis_uuid: {name: chassis_uuid, in: query, schema: {type: string, format: uuid}}
    conductor: {name: conductor, in: query, schema: {type: string}}
    conductor_group: {name: conductor_group, in: query, schema: {type: string}}
    conductor_groups: {name: conductor_groups, in: query, description: "Groups, with commas between them.", schema: {type: string}}
    description_contains: {name: description_contains, in: query, schema: {type: string}}
    detail: {name: detail, in: query, schema: {type: boolean}}
    device_types: {name: device_types, in: query, schema: {type: string}}
    driver: {name: driver, in: query, schema: {type: string}}
    fault: {name: fault, in: query, schema: {type: string}}
    fields: {name: fields, in: query, description: "The fields to show, with commas between them.", schema: {type: string}}
    include_children: {name: include_children, in: query, schema: {type: boolean}}
    instance_name: {name: instance_name, in: query, schema: {type: string}}
    instance_uuid: {name: instance_uuid, in: query, schema: {type: string, format: uuid}}
    lessee: {name: lessee, in: query, schema: {type: string}}
    limit: {name: limit, in: query, description: "The page size; at most 1000.", schema: {type: integer, minimum: 1}}
    maintenance: {name: maintenance, in: query, schema: {type: boolean}}
    marker: {name: marker, in: query, description: "The last item of the page before.", schema: {type: string}}
    node: {name: node, in: query, description: "A UUID or a name.", schema: {type: string}}
    node_uuid: {name: node_uuid, in: query, schema: {type: string, format: uuid}}
    owner: {name: owner, in: query, schema: {type: string}}
    parent_node: {name: parent_node, in: query, schema: {type: string}}
    phase: {name: phase, in: query, schema: {type: string}}
    portgroup: {name: portgroup, in: query, description: "A UUID or a name.", schema: {type: string}}
    project: {name: project, in: query, schema: {type: string}}
    provision_state: {name: provision_state, in: query, schema: {type: string}}
    reset_interfaces: {name: reset_interfaces, in: query, schema: {type: boolean}}
    resource_class: {name: resource_class, in: query, schema: {type: string}}
    retired: {name: retired, in: query, schema: {type: boolean}}
    shard: {name: shard, in: query, description: "Shards, with commas between them.", schema: {type: string}}
    sharded: {name: sharded, in: query, schema: {type: boolean}}
    sort_dir: {name: sort_dir, in: query, schema: {type: string, enum: [asc, desc]}}
    subscription: {name: id, in: query, description: "A subscription. It may be in the body instead.", schema: {type: string}}
    sort_key: {name: sort_key, in: query, description: "A field that is not an object or a list.", schema: {type: string}}
    state: {name: state, in: query, schema: {type: string}}
    type: {name: type, in: query, schema: {type: string}}
  schemas:
    Node:
      type: object
      additionalProperties: false
      required: [links]
      properties:
        uuid: {type: string, format: uuid}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time, nullable: true}
        name: {type: string, nullable: true, x-since: "1.5"}
        description: {type: string, nullable: true, x-since: "1.51"}
        owner: {type: string, nullable: true, x-since: "1.50"}
        lessee: {type: string, nullable: true, x-since: "1.65"}
        resource_class: {type: string, nullable: true, x-since: "1.21"}
        shard: {type: string, nullable: true, x-since: "1.82"}
        conductor_group: {type: string, x-since: "1.46"}
        conductor: {type: string, nullable: true, x-since: "1.49"}
        chassis_uuid: {type: string, format: uuid, nullable: true}
        parent_node: {type: string, nullable: true, x-since: "1.83"}
        allocation_uuid: {type: string, format: uuid, nullable: true, x-since: "1.52"}
        traits: {type: array, items: {type: string}, x-since: "1.37"}
        driver: {type: string}
        driver_info: {type: object}
        driver_internal_info: {type: object, x-since: "1.3"}
        properties: {type: object}
        extra: {type: object}
        network_data: {type: object, x-since: "1.66"}
        instance_info: {type: object}
        instance_uuid: {type: string, format: uuid, nullable: true}
        instance_name: {type: string, nullable: true, x-since: "1.104"}
        automated_clean: {type: boolean, nullable: true, x-since: "1.47"}
        disable_power_off: {type: boolean, x-since: "1.95"}
        console_enabled: {type: boolean}
        protected: {type: boolean, x-since: "1.48"}
        protected_reason: {type: string, nullable: true, x-since: "1.48"}
        retired: {type: boolean, x-since: "1.61"}
        retired_reason: {type: string, nullable: true, x-since: "1.61"}
        maintenance: {type: boolean}
        maintenance_reason: {type: string, nullable: true}
        fault: {type: string, nullable: true, x-since: "1.42"}
        provision_state: {type: string, nullable: true}
        target_provision_state: {type: string, nullable: true}
        provision_updated_at: {type: string, format: date-time, nullable: true}
        power_state: {type: string, nullable: true}
        target_power_state: {type: string, nullable: true}
        last_error: {type: string, nullable: true}
        reservation: {type: string, nullable: true}
        clean_step: {type: object, x-since: "1.7"}
        deploy_step: {type: object, x-since: "1.44"}
        service_step: {type: object, x-since: "1.87"}
        raid_config: {type: object, x-since: "1.12"}
        target_raid_config: {type: object, x-since: "1.12"}
        inspection_started_at: {type: string, format: date-time, nullable: true, x-since: "1.6"}
        inspection_finished_at: {type: string, format: date-time, nullable: true, x-since: "1.6"}
        boot_mode: {type: string, nullable: true, x-since: "1.75"}
        secure_boot: {type: boolean, nullable: true, x-since: "1.75"}
        health: {type: string, nullable: true, x-since: "1.109"}
        links: {$ref: "#/components/schemas/Links"}
        ports: {$ref: "#/components/schemas/Links"}
        states: {$ref: "#/components/schemas/Links"}
        portgroups: {$ref: "#/components/schemas/Links"}
        volume: {$ref: "#/components/schemas/Links"}
        bios_interface: {type: string, x-since: "1.40"}
        boot_interface: {type: string, x-since: "1.31"}
        console_interface: {type: string, x-since: "1.31"}
        deploy_interface: {type: string, x-since: "1.31"}
        firmware_interface: {type: string, x-since: "1.86"}
        inspect_interface: {type: string, x-since: "1.31"}
        management_interface: {type: string, x-since: "1.31"}
        network_interface: {type: string, x-since: "1.20"}
        power_interface: {type: string, x-since: "1.31"}
        raid_interface: {type: string, x-since: "1.31"}
        rescue_interface: {type: string, x-since: "1.38"}
        storage_interface: {type: string, x-since: "1.33"}
        vendor_interface: {type: string, x-since: "1.31"}
    NodeList:
      type: object
      additionalProperties: false
      required: [nodes]
      properties:
        nodes: {type: array, items: {$ref: "#/components/schemas/Node"}}
        next: {type: string}
    NewNode:
      description: A patch may change name, description, owner, lessee, resource_class, shard, conductor_group, chassis_uuid, parent_node, driver, driver_info, properties, extra, network_data, instance_info, instance_uuid, instance_name, automated_clean, disable_power_off, protected, protected_reason, retired, retired_reason, maintenance and each interface.
      type: object
      additionalProperties: false
      required: [driver]
      properties:
        uuid: {type: string, format: uuid}
        name: {type: string, nullable: true, x-since: "1.5"}
        description: {type: string, nullable: true, x-since: "1.51"}
        owner: {type: string, nullable: true, x-since: "1.50"}
        lessee: {type: string, nullable: true, x-since: "1.65"}
        resource_class: {type: string, nullable: true, x-since: "1.21"}
        shard: {type: string, nullable: true, x-since: "1.82"}
        conductor_group: {type: string, x-since: "1.46"}
        chassis_uuid: {type: string, format: uuid, nullable: true}
        parent_node: {type: string, nullable: true, x-since: "1.83"}
        driver: {type: string}
        driver_info: {type: object}
        properties: {type: object}
        extra: {type: object}
        network_data: {type: object, x-since: "1.66"}
        instance_info: {type: object}
        instance_uuid: {type: string, format: uuid, nullable: true}
        instance_name: {type: string, nullable: true, x-since: "1.104"}
        automated_clean: {type: boolean, nullable: true, x-since: "1.47"}
        disable_power_off: {type: boolean, x-since: "1.95"}
        console_enabled: {type: boolean}
        retired: {type: boolean, x-since: "1.61"}
        retired_reason: {type: string, nullable: true, x-since: "1.61"}
        maintenance: {type: boolean}
        boot_mode: {type: string, nullable: true, x-since: "1.75"}
        secure_boot: {type: boolean, nullable: true, x-since: "1.75"}
        bios_interface: {type: string, x-since: "1.40"}
        boot_interface: {type: string, x-since: "1.31"}
        console_interface: {type: string, x-since: "1.31"}
        deploy_interface: {type: string, x-since: "1.31"}
        firmware_interface: {type: string, x-since: "1.86"}
        inspect_interface: {type: string, x-since: "1.31"}
        management_interface: {type: string, x-since: "1.31"}
        network_interface: {type: string, x-since: "1.20"}
        power_interface: {type: string, x-since: "1.31"}
        raid_interface: {type: string, x-since: "1.31"}
        rescue_interface: {type: string, x-since: "1.38"}
        storage_interface: {type: string, x-since: "1.33"}
        vendor_interface: {type: string, x-since: "1.31"}
    Port:
      type: object
      additionalProperties: false
      required: [links]
      properties:
        uuid: {type: string, format: uuid}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time, nullable: true}
        links: {$ref: "#/components/schemas/Links"}
        address: {type: string}
        node_uuid: {type: string, format: uuid}
        extra: {type: object}
        internal_info: {type: object, x-since: "1.18"}
        pxe_enabled: {type: boolean, x-since: "1.19"}
        local_link_connection: {type: object, x-since: "1.19"}
        portgroup_uuid: {type: string, format: uuid, nullable: true, x-since: "1.24"}
        physical_network: {type: string, nullable: true, x-since: "1.34"}
        is_smartnic: {type: boolean, x-since: "1.53"}
        name: {type: string, nullable: true, x-since: "1.88"}
        description: {type: string, nullable: true, x-since: "1.97"}
        vendor: {type: string, nullable: true, x-since: "1.100"}
        category: {type: string, nullable: true, x-since: "1.101"}
        available_for_dynamic_portgroup: {type: boolean, x-since: "1.111"}
    PortList:
      type: object
      additionalProperties: false
      required: [ports]
      properties:
        ports: {type: array, items: {$ref: "#/components/schemas/Port"}}
        next: {type: string}
    NewPort:
      description: A patch may change address, node_uuid, extra, pxe_enabled, local_link_connection, portgroup_uuid, physical_network, is_smartnic, name, description, vendor, category, available_for_dynamic_portgroup.
      type: object
      additionalProperties: false
      required: [address]
      properties:
        uuid: {type: string, format: uuid}
        address: {type: string}
        node_uuid: {type: string, format: uuid}
        extra: {type: object}
        pxe_enabled: {type: boolean, x-since: "1.19"}
        local_link_connection: {type: object, x-since: "1.19"}
        portgroup_uuid: {type: string, format: uuid, nullable: true, x-since: "1.24"}
        physical_network: {type: string, nullable: true, x-since: "1.34"}
        is_smartnic: {type: boolean, x-since: "1.53"}
        name: {type: string, nullable: true, x-since: "1.88"}
        description: {type: string, nullable: true, x-since: "1.97"}
        vendor: {type: string, nullable: true, x-since: "1.100"}
        category: {type: string, nullable: true, x-since: "1.101"}
        available_for_dynamic_portgroup: {type: boolean, x-since: "1.111"}
        node_ident: {type: string, x-since: "1.94"}
    Portgroup:
      type: object
      additionalProperties: false
      required: [links]
      properties:
        uuid: {type: string, format: uuid}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time, nullable: true}
        links: {$ref: "#/components/schemas/Links"}
        address: {type: string, nullable: true}
        name: {type: string, nullable: true}
        node_uuid: {type: string, format: uuid}
        extra: {type: object}
        standalone_ports_supported: {type: boolean}
        mode: {type: string, x-since: "1.26"}
        properties: {type: object, x-since: "1.26"}
        physical_network: {type: string, nullable: true, x-since: "1.102"}
        category: {type: string, nullable: true, x-since: "1.103"}
        ports: {$ref: "#/components/schemas/Links"}
        internal_info: {type: object}
        dynamic_portgroup: {type: boolean, x-since: "1.111"}
    PortgroupList:
      type: object
      additionalProperties: false
      required: [portgroups]
      properties:
        portgroups: {type: array, items: {$ref: "#/components/schemas/Portgroup"}}
        next: {type: string}
    NewPortgroup:
      description: A patch may change address, name, node_uuid, extra, standalone_ports_supported, mode, properties, physical_network, category.
      type: object
      additionalProperties: false
      required: [node_uuid]
      properties:
        uuid: {type: string, format: uuid}
        address: {type: string, nullable: true}
        name: {type: string, nullable: true}
        node_uuid: {type: string, format: uuid}
        extra: {type: object}
        standalone_ports_supported: {type: boolean}
        mode: {type: string, x-since: "1.26"}
        properties: {type: object, x-since: "1.26"}
        physical_network: {type: string, nullable: true, x-since: "1.102"}
        category: {type: string, nullable: true, x-since: "1.103"}
    Chassis:
      type: object
      additionalProperties: false
      required: [links]
      properties:
        uuid: {type: string, format: uuid}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time, nullable: true}
        links: {$ref: "#/components/schemas/Links"}
        description: {type: string, nullable: true}
        extra: {type: object}
        nodes: {type: array, items: {$ref: "#/components/schemas/Links"}}
    ChassisList:
      type: object
      additionalProperties: false
      required: [chassis]
      properties:
        chassis: {type: array, items: {$ref: "#/components/schemas/Chassis"}}
        next: {type: string}
    NewChassis:
      description: A patch may change description, extra.
      type: object
      additionalProperties: false
      properties:
        uuid: {type: string, format: uuid}
        description: {type: string, nullable: true}
        extra: {type: object}
    VolumeConnector:
      type: object
      additionalProperties: false
      required: [links]
      properties:
        uuid: {type: string, format: uuid}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time, nullable: true}
        links: {$ref: "#/components/schemas/Links"}
        node_uuid: {type: string, format: uuid}
        type: {type: string}
        connector_id: {type: string}
        extra: {type: object}
    VolumeConnectorList:
      type: object
      additionalProperties: false
      required: [connectors]
      properties:
        connectors: {type: array, items: {$ref: "#/components/schemas/VolumeConnector"}}
        next: {type: string}
    NewVolumeConnector:
      description: A patch may change node_uuid, type, connector_id, extra.
      type: object
      additionalProperties: false
      required: [node_uuid, type, connector_id]
      properties:
        uuid: {type: string, format: uuid}
        node_uuid: {type: string, format: uuid}
        type: {type: string}
        connector_id: {type: string}
        extra: {type: object}
    VolumeTarget:
      type: object
      additionalProperties: false
      required: [links]
      properties:
        uuid: {type: string, format: uuid}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time, nullable: true}
        links: {$ref: "#/components/schemas/Links"}
        node_uuid: {type: string, format: uuid}
        volume_type: {type: string}
        volume_id: {type: string}
        boot_index: {type: integer}
        properties: {type: object}
        extra: {type: object}
    VolumeTargetList:
      type: object
      additionalProperties: false
      required: [targets]
      properties:
        targets: {type: array, items: {$ref: "#/components/schemas/VolumeTarget"}}
        next: {type: string}
    NewVolumeTarget:
      description: A patch may change node_uuid, volume_type, volume_id, boot_index, properties, extra.
      type: object
      additionalProperties: false
      required: [node_uuid, volume_type, volume_id, boot_index]
      properties:
        uuid: {type: string, format: uuid}
        node_uuid: {type: string, format: uuid}
        volume_type: {type: string}
        volume_id: {type: string}
        boot_index: {type: integer}
        properties: {type: object}
        extra: {type: object}
    Allocation:
      type: object
      additionalProperties: false
      required: [links]
      properties:
        uuid: {type: string, format: uuid}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time, nullable: true}
        links: {$ref: "#/components/schemas/Links"}
        name: {type: string, nullable: true}
        extra: {type: object}
        resource_class: {type: string, nullable: true}
        traits: {type: array, items: {type: string}}
        candidate_nodes: {type: array, items: {type: string}}
        owner: {type: string, nullable: true, x-since: "1.60"}
        node_uuid: {type: string, format: uuid, nullable: true}
        state: {type: string, enum: [allocating, active, error]}
        last_error: {type: string, nullable: true}
    AllocationList:
      type: object
      additionalProperties: false
      required: [allocations]
      properties:
        allocations: {type: array, items: {$ref: "#/components/schemas/Allocation"}}
        next: {type: string}
    NewAllocation:
      description: A patch may change name, extra.
      type: object
      additionalProperties: false
      properties:
        uuid: {type: string, format: uuid}
        name: {type: string, nullable: true}
        extra: {type: object}
        resource_class: {type: string, nullable: true}
        traits: {type: array, items: {type: string}}
        candidate_nodes: {type: array, items: {type: string}}
        owner: {type: string, nullable: true, x-since: "1.60"}
        node: {type: string, nullable: true, x-since: "1.58"}
    DeployTemplate:
      type: object
      additionalProperties: false
      required: [links]
      properties:
        uuid: {type: string, format: uuid}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time, nullable: true}
        links: {$ref: "#/components/schemas/Links"}
        name: {type: string}
        steps: {type: array, items: {$ref: "#/components/schemas/DeployStep"}}
        extra: {type: object}
    DeployTemplateList:
      type: object
      additionalProperties: false
      required: [deploy_templates]
      properties:
        deploy_templates: {type: array, items: {$ref: "#/components/schemas/DeployTemplate"}}
        next: {type: string}
    NewDeployTemplate:
      description: A patch may change name, steps, extra.
      type: object
      additionalProperties: false
      required: [name, steps]
      properties:
        uuid: {type: string, format: uuid}
        name: {type: string}
        steps: {type: array, items: {$ref: "#/components/schemas/DeployStep"}}
        extra: {type: object}
        description: {type: string, nullable: true}
    Runbook:
      type: object
      additionalProperties: false
      required: [links]
      properties:
        uuid: {type: string, format: uuid}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time, nullable: true}
        links: {$ref: "#/components/schemas/Links"}
        name: {type: string}
        steps: {type: array, items: {$ref: "#/components/schemas/Step"}}
        disable_ramdisk: {type: boolean}
        extra: {type: object}
        public: {type: boolean}
        owner: {type: string, nullable: true}
        description: {type: string, nullable: true, x-since: "1.112"}
        traits: {type: array, items: {type: string}, x-since: "1.112"}
    RunbookList:
      type: object
      additionalProperties: false
      required: [runbooks]
      properties:
        runbooks: {type: array, items: {$ref: "#/components/schemas/Runbook"}}
        next: {type: string}
    NewRunbook:
      description: A patch may change name, steps, disable_ramdisk, extra, public, owner, description.
      type: object
      additionalProperties: false
      required: [name, steps]
      properties:
        uuid: {type: string, format: uuid}
        name: {type: string}
        steps: {type: array, items: {$ref: "#/components/schemas/Step"}}
        disable_ramdisk: {type: boolean}
        extra: {type: object}
        public: {type: boolean}
        owner: {type: string, nullable: true}
        description: {type: string, nullable: true, x-since: "1.112"}
    InspectionRule:
      type: object
      additionalProperties: false
      required: [links]
      properties:
        uuid: {type: string, format: uuid}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time, nullable: true}
        links: {$ref: "#/components/schemas/Links"}
        description: {type: string, nullable: true}
        priority: {type: integer}
        phase: {type: string}
        sensitive: {type: boolean}
        conditions: {type: array, nullable: true, items: {$ref: "#/components/schemas/RuleOperation"}}
        actions: {type: array, nullable: true, items: {$ref: "#/components/schemas/RuleOperation"}}
    InspectionRuleList:
      type: object
      additionalProperties: false
      required: [inspection_rules]
      properties:
        inspection_rules: {type: array, items: {$ref: "#/components/schemas/InspectionRule"}}
        next: {type: string}
    NewInspectionRule:
      description: A patch may change description, priority, phase, sensitive, conditions, actions.
      type: object
      additionalProperties: false
      required: [actions]
      properties:
        uuid: {type: string, format: uuid}
        description: {type: string, nullable: true}
        priority: {type: integer}
        phase: {type: string}
        sensitive: {type: boolean}
        conditions: {type: array, nullable: true, items: {$ref: "#/components/schemas/RuleOperation"}}
        actions: {type: array, nullable: true, items: {$ref: "#/components/schemas/RuleOperation"}}
    Conductor:
      type: object
      additionalProperties: false
      required: [links]
      properties:
        hostname: {type: string}
        conductor_group: {type: string}
        alive: {type: boolean}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time, nullable: true}
        drivers: {type: array, items: {type: string}}
        links: {$ref: "#/components/schemas/Links"}
    ConductorList:
      type: object
      additionalProperties: false
      required: [conductors]
      properties:
        conductors: {type: array, items: {$ref: "#/components/schemas/Conductor"}}
        next: {type: string}
    Driver:
      type: object
      additionalProperties: false
      required: [links]
      properties:
        name: {type: string}
        hosts: {type: array, items: {type: string}}
        type: {type: string, x-since: "1.30"}
        links: {$ref: "#/components/schemas/Links"}
        properties: {$ref: "#/components/schemas/Links"}
        default_bios_interface: {type: string, x-since: "1.40"}
        enabled_bios_interfaces: {type: array, items: {type: string}, x-since: "1.40"}
        default_boot_interface: {type: string, x-since: "1.30"}
        enabled_boot_interfaces: {type: array, items: {type: string}, x-since: "1.30"}
        default_console_interface: {type: string, x-since: "1.30"}
        enabled_console_interfaces: {type: array, items: {type: string}, x-since: "1.30"}
        default_deploy_interface: {type: string, x-since: "1.30"}
        enabled_deploy_interfaces: {type: array, items: {type: string}, x-since: "1.30"}
        default_firmware_interface: {type: string, x-since: "1.86"}
        enabled_firmware_interfaces: {type: array, items: {type: string}, x-since: "1.86"}
        default_inspect_interface: {type: string, x-since: "1.30"}
        enabled_inspect_interfaces: {type: array, items: {type: string}, x-since: "1.30"}
        default_management_interface: {type: string, x-since: "1.30"}
        enabled_management_interfaces: {type: array, items: {type: string}, x-since: "1.30"}
        default_network_interface: {type: string, x-since: "1.30"}
        enabled_network_interfaces: {type: array, items: {type: string}, x-since: "1.30"}
        default_power_interface: {type: string, x-since: "1.30"}
        enabled_power_interfaces: {type: array, items: {type: string}, x-since: "1.30"}
        default_raid_interface: {type: string, x-since: "1.30"}
        enabled_raid_interfaces: {type: array, items: {type: string}, x-since: "1.30"}
        default_rescue_interface: {type: string, x-since: "1.38"}
        enabled_rescue_interfaces: {type: array, items: {type: string}, x-since: "1.38"}
        default_storage_interface: {type: string, x-since: "1.33"}
        enabled_storage_interfaces: {type: array, items: {type: string}, x-since: "1.33"}
        default_vendor_interface: {type: string, x-since: "1.30"}
        enabled_vendor_interfaces: {type: array, items: {type: string}, x-since: "1.30"}
    DriverList:
      type: object
      additionalProperties: false
      required: [drivers]
      properties:
        drivers: {type: array, items: {$ref: "#/components/schemas/Driver"}}
    Event:
      type: object
      additionalProperties: false
      required: [links]
      properties:
        uuid: {type: string, format: uuid}
        created_at: {type: string, format: date-time}
        severity: {type: string}
        event_type: {type: string}
        state: {type: string, nullable: true, x-since: "1.115"}
        target_provision_state: {type: string, nullable: true, x-since: "1.115"}
        duration_seconds: {type: integer, nullable: true, x-since: "1.115"}
        event: {type: string}
        conductor: {type: string, nullable: true}
        user: {type: string, nullable: true}
        project: {type: string, nullable: true, x-since: "1.113"}
        links: {$ref: "#/components/schemas/Links"}
    EventList:
      type: object
      additionalProperties: false
      required: [history]
      properties:
        history: {type: array, items: {$ref: "#/components/schemas/Event"}}
        next: {type: string}
    FullEvent:
      type: object
      additionalProperties: false
      required: [uuid, created_at, severity, event_type, state, target_provision_state, duration_seconds, event, node_uuid, node_name, code, reason, request_id, actor]
      properties:
        uuid: {type: string, format: uuid}
        created_at: {type: string, format: date-time}
        severity: {type: string}
        event_type: {type: string}
        state: {type: string, nullable: true, x-since: "1.115"}
        target_provision_state: {type: string, nullable: true, x-since: "1.115"}
        duration_seconds: {type: integer, nullable: true, x-since: "1.115"}
        event: {type: string}
        node_uuid: {type: string, format: uuid}
        node_name: {type: string, nullable: true}
        code: {type: string}
        reason: {type: string}
        request_id: {type: string, nullable: true}
        actor: {$ref: "#/components/schemas/Actor"}
    FullEventList:
      type: object
      additionalProperties: false
      required: [history]
      properties:
        history: {type: array, items: {$ref: "#/components/schemas/FullEvent"}}
        next: {type: string}
    Link:
      type: object
      additionalProperties: false
      required: [href, rel]
      properties:
        href: {type: string}
        rel: {type: string}
        type: {type: string}
    Links: {type: array, items: {$ref: "#/components/schemas/Link"}}
    Error:
      type: object
      additionalProperties: false
      required: [error_message]
      properties:
        error_message: {type: string, description: "JSON again, with faultcode, faultstring and debuginfo."}
        faultcode: {type: string}
        faultstring: {type: string}
    Patch: {type: array, items: {$ref: "#/components/schemas/PatchOperation"}}
    PatchOperation:
      type: object
      additionalProperties: false
      required: [op, path]
      properties:
        op: {type: string, enum: [add, replace, remove]}
        path: {type: string}
        value: {nullable: true}
    Version:
      type: object
      additionalProperties: false
      required: [id, status, min_version, version, links]
      properties:
        id: {type: string}
        status: {type: string}
        min_version: {type: string}
        version: {type: string}
        links: {$ref: "#/components/schemas/Links"}
    Root:
      type: object
      additionalProperties: false
      required: [name, description, default_version, versions]
      properties:
        name: {type: string}
        description: {type: string}
        default_version: {$ref: "#/components/schemas/Version"}
        versions: {type: array, items: {$ref: "#/components/schemas/Version"}}
    Index:
      description: Each other member is the links to a collection.
      type: object
      required: [id, media_types, version, links]
      properties:
        id: {type: string}
        media_types: {type: object}
        version: {$ref: "#/components/schemas/Version"}
        links: {$ref: "#/components/schemas/Links"}
      additionalProperties: {$ref: "#/components/schemas/Links"}
    States:
      type: object
      additionalProperties: false
      required: [console_enabled, last_error, power_state, provision_state, target_power_state, target_provision_state, provision_updated_at]
      properties:
        console_enabled: {type: boolean}
        last_error: {type: string, nullable: true}
        power_state: {type: string, nullable: true}
        provision_state: {type: string, nullable: true}
        target_power_state: {type: string, nullable: true}
        target_provision_state: {type: string, nullable: true}
        provision_updated_at: {type: string, format: date-time, nullable: true}
        raid_config: {type: object, x-since: "1.12"}
        target_raid_config: {type: object, x-since: "1.12"}
        boot_mode: {type: string, nullable: true, x-since: "1.75"}
        secure_boot: {type: boolean, nullable: true, x-since: "1.75"}
    Verdict:
      type: object
      additionalProperties: false
      required: [result]
      properties:
        result: {type: boolean}
        reason: {type: string}
    Validation: {type: object, additionalProperties: {$ref: "#/components/schemas/Verdict"}}
    Descriptions: {type: object, additionalProperties: {type: string}}
    BootDevice:
      type: object
      additionalProperties: false
      required: [boot_device, persistent]
      properties:
        boot_device: {type: string, nullable: true}
        persistent: {type: boolean}
    BootDevices:
      type: object
      additionalProperties: false
      required: [supported_boot_devices]
      properties:
        supported_boot_devices: {type: array, items: {type: string}}
    Console:
      type: object
      additionalProperties: false
      required: [console_enabled, console_info]
      properties:
        console_enabled: {type: boolean}
        console_info: {type: object, nullable: true}
    Traits:
      type: object
      additionalProperties: false
      required: [traits]
      properties:
        traits: {type: array, items: {type: string}}
    Children:
      type: object
      additionalProperties: false
      required: [children, links]
      properties:
        children: {type: array, items: {type: string, format: uuid}}
        links: {$ref: "#/components/schemas/Link"}
    Shard:
      type: object
      additionalProperties: false
      required: [name, count]
      properties:
        name: {type: string}
        count: {type: integer}
    Shards:
      type: object
      additionalProperties: false
      required: [shards]
      properties:
        shards: {type: array, items: {$ref: "#/components/schemas/Shard"}}
    Volume:
      type: object
      additionalProperties: false
      required: [links, connectors, targets]
      properties:
        links: {$ref: "#/components/schemas/Links"}
        connectors: {$ref: "#/components/schemas/Links"}
        targets: {$ref: "#/components/schemas/Links"}
    Lookup:
      type: object
      additionalProperties: false
      required: [node, config]
      properties:
        node: {$ref: "#/components/schemas/Node"}
        config:
          type: object
          required: [heartbeat_timeout, agent_token, agent_token_required]
          properties:
            heartbeat_timeout: {type: integer}
            agent_token: {type: string, nullable: true, description: "Given once for each boot; stars after that."}
            agent_token_required: {type: boolean}
            agent_md5_checksum_enable: {type: boolean}
            agent_skip_bmc_detect: {type: boolean}
    Health:
      type: object
      additionalProperties: false
      required: [status]
      properties:
        status: {type: string}
    VIFs:
      type: object
      additionalProperties: false
      required: [vifs]
      properties:
        vifs: {type: array, items: {type: object}}
    BIOSSettings:
      type: object
      additionalProperties: false
      required: [bios]
      properties:
        bios: {type: array, items: {$ref: "#/components/schemas/BIOSSetting"}}
    Firmware:
      type: object
      additionalProperties: false
      required: [firmware]
      properties:
        firmware: {type: array, items: {$ref: "#/components/schemas/FirmwareComponent"}}
    BIOSSetting:
      type: object
      additionalProperties: false
      required: [created_at, updated_at, links]
      properties:
        name: {type: string}
        value: {type: string, nullable: true}
        node_uuid: {type: string, format: uuid, x-since: "1.74"}
        attribute_type: {type: string, nullable: true, x-since: "1.74"}
        allowable_values: {type: array, items: {type: string}, x-since: "1.74"}
        lower_bound: {type: integer, nullable: true, x-since: "1.74"}
        upper_bound: {type: integer, nullable: true, x-since: "1.74"}
        min_length: {type: integer, nullable: true, x-since: "1.74"}
        max_length: {type: integer, nullable: true, x-since: "1.74"}
        read_only: {type: boolean, nullable: true, x-since: "1.74"}
        reset_required: {type: boolean, nullable: true, x-since: "1.74"}
        unique: {type: boolean, nullable: true, x-since: "1.74"}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time, nullable: true}
        links: {$ref: "#/components/schemas/Links"}
    FirmwareComponent:
      type: object
      additionalProperties: false
      required: [created_at, updated_at]
      properties:
        component: {type: string}
        initial_version: {type: string}
        current_version: {type: string}
        last_version_flashed: {type: string, nullable: true}
        vendor: {type: string, nullable: true, x-since: "1.114"}
        model: {type: string, nullable: true, x-since: "1.114"}
        serial_number: {type: string, nullable: true, x-since: "1.114"}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time, nullable: true}
    Inventory:
      type: object
      additionalProperties: false
      required: [inventory, plugin_data]
      properties:
        inventory: {type: object}
        plugin_data: {type: object}
    Inspected:
      type: object
      additionalProperties: false
      required: [uuid]
      properties:
        uuid: {type: string, format: uuid}
    Indicators:
      type: object
      additionalProperties: false
      required: [indicators]
      properties:
        indicators: {type: array, items: {$ref: "#/components/schemas/Indicator"}}
    Indicator:
      type: object
      additionalProperties: false
      required: [name, component, readonly, states, links]
      properties:
        name: {type: string}
        component: {type: string, enum: [chassis, system, disk]}
        readonly: {type: boolean}
        states: {type: array, nullable: true, items: {type: string, enum: ["on", "off", blinking]}}
        links: {$ref: "#/components/schemas/Links"}
    IndicatorState:
      type: object
      additionalProperties: false
      required: [state]
      properties:
        state: {type: string, enum: ["on", "off", blinking, unknown]}
    VirtualDrive:
      type: object
      additionalProperties: false
      required: [image, inserted, media_types]
      properties:
        image: {type: string}
        inserted: {type: boolean}
        media_types: {type: array, nullable: true, items: {type: string}}
    VendorMethod:
      type: object
      additionalProperties: false
      required: [http_methods, description, async, attach, require_exclusive_lock]
      properties:
        http_methods: {type: array, items: {type: string}}
        description: {type: string}
        async: {type: boolean}
        attach: {type: boolean}
        require_exclusive_lock: {type: boolean}
    VendorResult: {description: Whatever the method returns., nullable: true}
    Actor:
      type: object
      additionalProperties: false
      required: [user, client, conductor, step]
      properties:
        user: {type: string, nullable: true}
        user_id: {type: string, nullable: true}
        project: {type: string, nullable: true}
        client: {type: string, nullable: true}
        conductor: {type: string, nullable: true}
        step: {type: string, nullable: true}
    Step:
      type: object
      additionalProperties: false
      required: [interface, step]
      properties:
        interface: {type: string, enum: [bios, deploy, firmware, management, power, raid, vendor]}
        step: {type: string}
        args: {type: object}
        order: {type: integer}
    ManualStep:
      type: object
      additionalProperties: false
      required: [interface, step]
      properties:
        interface: {type: string, enum: [bios, deploy, firmware, management, power, raid, vendor]}
        step: {type: string}
        args: {type: object}
        order: {type: integer}
        execute_on_child_nodes: {type: boolean}
        limit_child_node_execution: {type: array, items: {type: string, format: uuid}}
    DeployStep:
      type: object
      additionalProperties: false
      required: [interface, step, args, priority]
      properties:
        interface: {type: string, enum: [bios, deploy, firmware, management, power, raid, vendor]}
        step: {type: string}
        args: {type: object}
        priority: {type: integer}
    RuleOperation:
      type: object
      additionalProperties: false
      required: [op, args]
      properties:
        op: {type: string}
        args: {oneOf: [{type: array, items: {nullable: true}}, {type: object}]}
        loop: {oneOf: [{type: array, items: {nullable: true}}, {type: object}]}
        multiple: {type: string, enum: [any, all, first, last]}
