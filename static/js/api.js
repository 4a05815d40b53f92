SwaggerUIBundle({ url: "/api/openapi.json", dom_id: "#api", validatorUrl: null, defaultModelsExpandDepth: -1 });
