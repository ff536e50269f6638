// Looks up the parameter models in /openapi.json.
import { callApi } from "./api.js";

const specification = await callApi("GET", "/openapi.json");

/**
 * Follows references, and takes the first alternative of a union. Outer keys, such as `default`, are kept.
 * @param {Json} schema
 * @returns {Json}
 */
export function resolveSchema({ $ref, anyOf, ...outer }) {
  if ($ref)
    return {
      ...resolveSchema(specification.components.schemas[$ref.split("/").pop()]),
      ...outer,
    };
  if (!anyOf) return outer;
  return { ...resolveSchema(anyOf[0]), ...outer };
}

/**
 * @param {string} route
 * @param {string[]} keys The path in the route's request body.
 * @returns {Json} Undefined if there is no such field.
 */
export function findSchema(route, keys) {
  const { requestBody } = specification.paths[route].post;
  return keys.reduce((schema, key) => {
    const child = schema?.properties?.[key] ?? schema?.items;
    return child && resolveSchema(child);
  }, resolveSchema(requestBody.content["application/json"].schema));
}
