openapi: 3.1.0
info: {title: dagjudge, version: ""}
security: [{}, {token: []}]
paths:
  /v1/guard:
    post:
      operationId: guard
      summary: Decide whether an agent's proposed tool calls may run.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              description: Other fields of a case, such as `metadata`, may stand beside these.
              type: object
              required: [turns]
              properties:
                turns: {description: "The conversation so far, in any provider's format."}
                call: {description: "The proposed call. By default, those of the last turn."}
                on_error: {type: string, enum: [block, allow], default: block}
      responses:
        "200": {description: The decision., content: &decision {application/json: {schema: {$ref: "#/components/schemas/Decision"}}}}
        default: {description: "The request was refused, so the decision blocks.", content: *decision}
  /v1/score:
    post:
      operationId: score
      summary: Score one case.
      requestBody: {description: A row of a case file., required: true, content: &object {application/json: {schema: {type: object}}}}
      responses:
        "200": {description: A line of `--format jsonl`., content: {application/json: {schema: {$ref: "#/components/schemas/Scored"}}}}
        default: &refusal {description: The request was refused., content: {application/json: {schema: {$ref: "#/components/schemas/Refusal"}}}}
  /v1/traces:
    post:
      operationId: exportTraces
      summary: Receive spans by OTLP/HTTP.
      requestBody: {description: An ExportTraceServiceRequest., required: true, content: &otlp {application/json: {}, application/x-protobuf: {}}}
      responses:
        "200": {description: "An ExportTraceServiceResponse, which counts any rejected spans.", content: *otlp}
        default: {description: "A Status. After 429 or 503, send the request again.", content: *otlp}
  /metrics:
    get: {operationId: metrics, responses: {"200": {description: Counts for Prometheus., content: {text/plain: {}}}, default: *refusal}}
  /health:
    get: {operationId: health, security: [], responses: {"200": {description: The server is up., content: *object}}}
  /openapi.json:
    get: {operationId: describe, responses: {"200": {description: This description., content: *object}, default: *refusal}}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  schemas:
    Decision:
      type: object
      required: [allowed, blocked, message, errors]
      properties:
        allowed: {type: boolean}
        message: {type: string, description: "For the agent, as the tool's result."}
        errors: {type: array, items: {type: string}, description: What could not be checked.}
        blocked:
          type: array
          items:
            type: object
            required: [call, metric, label, message, is_error]
            properties:
              call: {type: [object, "null"], properties: {name: {type: string}, arguments: {}}}
              metric: {type: [string, "null"]}
              label: {type: [string, "null"]}
              message: {type: string}
              is_error: {type: boolean}
    Scored:
      type: object
      required: [id, passed, results]
      properties:
        id: {type: string}
        passed: {type: [boolean, "null"]}
        results:
          type: object
          additionalProperties:
            type: object
            required: [status]
            properties:
              status: {type: string, enum: [scored, skipped, error]}
              score: {type: [number, "null"]}
              passed: {type: [boolean, "null"]}
              label: {type: [string, "null"]}
              reason: {type: string}
    Refusal: {type: object, required: [message], properties: {message: {type: string}}}
