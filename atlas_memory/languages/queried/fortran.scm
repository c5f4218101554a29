(module (module_statement (name) @name)) @module
(program (program_statement (name) @name)) @function
(derived_type_definition (derived_type_statement (type_name) @name)) @class
; Those in an `interface` are declarations.
(translation_unit [(subroutine (subroutine_statement name: (_) @name)) (function (function_statement name: (_) @name))] @function)
(internal_procedures [(subroutine (subroutine_statement name: (_) @name)) (function (function_statement name: (_) @name))] @function)

[(subroutine) (function)] @block

; An element of an array is written as a call is.
(variable_declaration declarator: [(sized_declarator . (identifier) @local) (init_declarator left: (_) @local)])
(variable_declaration attribute: (type_qualifier (argument_list)) declarator: (identifier) @local)
(parameters) @local
(included_items) @local
(interface_statement (name) @local)

(subroutine_call subroutine: (identifier) @call)
(call_expression . (identifier) @call)
