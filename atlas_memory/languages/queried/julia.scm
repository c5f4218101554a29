; The methods of one function are one entity.
(function_definition (signature [
  (identifier) @name
  (call_expression . (identifier) @name)
  (typed_expression . (call_expression . (identifier) @name))
  (where_expression . (call_expression . (identifier) @name))
  (where_expression . (typed_expression . (call_expression . (identifier) @name)))
])) @function
(assignment . [
  (call_expression . (identifier) @name)
  (typed_expression . (call_expression . (identifier) @name))
  (where_expression . (call_expression . (identifier) @name))
  (where_expression . (typed_expression . (call_expression . (identifier) @name)))
]) @function
(macro_definition (signature (call_expression . (identifier) @name))) @function
(_ (type_head [
  (identifier) @name
  (parametrized_type_expression . (identifier) @name)
  (binary_expression . (identifier) @name)
  (binary_expression . (parametrized_type_expression . (identifier) @name))
])) @class
(module_definition name: (identifier) @name) @namespace

[(function_definition) (arrow_function_expression) (do_clause) (let_statement) (for_statement)] @block
(assignment . (call_expression)) @block

(signature [
  (argument_list) @local
  (call_expression (argument_list) @local)
  (_ (call_expression (argument_list) @local))
  (_ (_ (call_expression (argument_list) @local)))
])
(assignment . [(call_expression (argument_list) @local) (_ (call_expression (argument_list) @local))])
(assignment . [(identifier) (open_tuple) (tuple_expression)] @local)
(arrow_function_expression . (_) @local)
(do_clause . (argument_list) @local)
(for_binding . (_) @local)
(let_binding . (_) @local)
(typed_expression (_) . (_) @type)

(call_expression . (identifier) @call)
(broadcast_call_expression . (identifier) @call)
