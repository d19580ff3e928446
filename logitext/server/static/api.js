Reflect.get(window, "SwaggerUIBundle")({ url: "openapi.json", dom_id: "#api", deepLinking: true });
