% Runs forms for sandbox.py: a JSON request a line in, a JSON reply a line out. The first request holds the facts.

:- module(tutee_sandbox, []).
:- use_module(library(http/json)).
:- use_module(library(time)).
:- use_module(guard).
:- initialization(serve, main).
:- dynamic load_error/1.

serve :-
    stream_property(In, alias(user_input)),
    stream_property(Out, alias(user_output)),
    forall(member(Stream, [In, Out]), set_stream(Stream, encoding(utf8))),
    prompt(_, ''),
    open_string("", Nothing),  % What a rule reads or prints must not be the pipes.
    open_null_stream(Nowhere),
    set_prolog_IO(Nothing, Nowhere, Nowhere),
    repeat,
    read_line_to_string(In, Line),
    (   Line == end_of_file
    ->  !
    ;   atom_json_dict(Line, Request, []),
        once(catch(reply(Request, Reply), Error, failure(Error, Reply))),
        json_write_dict(Out, Reply, [width(0)]),
        nl(Out),
        flush_output(Out),
        fail
    ).

reply(Request, Reply) :-
    get_dict(facts, Request, Source),
    !,
    setup_call_cleanup(
        asserta((user:thread_message_hook(Message, error, _) :- tutee_sandbox:note_error(Message)), Hook),
        load_facts(Source),
        erase(Hook)),
    findall([Text, Arity], (own(Name/Arity), atom_string(Name, Text)), Predicates),
    (load_error(Cause) -> Reply = _{error: Cause} ; Reply = _{predicates: Predicates}).
reply(Request, Reply) :-
    _{form: Text, inferences: Inferences, seconds: Seconds, listed: Listed} :< Request,
    term_string(Form, Text, [module(kb), variable_names(Names)]),
    query(Form, Names, Value, Goal),
    Search = findall(Value, guarded(Goal), Found),
    call_with_time_limit(Seconds, snapshot(call_with_inference_limit(Search, Inferences, Outcome))),
    (Outcome == inference_limit_exceeded -> throw(time_limit_exceeded) ; true),
    (Found == [] -> vet_unreached(Form) ; must_be(acyclic, Found)),
    answer(Found, Listed, Reply).

note_error(Message) :-
    error_line(Message, Line),
    ((Message = error(Formal, _) ; arg(2, Message, error(Formal, _))) -> Plain = error(Formal, _) ; Plain = Message),
    message_to_text(Plain, Text),
    format(string(Cause), "line ~d: ~s", [Line, Text]),
    assertz(load_error(Cause)).

error_line(error(_, file(_, Line, _, _)), Line) :- integer(Line), !.
error_line(initialization_error(_, _, _:Line), Line) :- !.
error_line(_, Line) :- (source_location(_, Line) -> true ; Line = 1).

% query(+Form, +Names, -Value, -Goal): the answer is each Value for which Goal holds.
query(Form, _, Value, Goal) :-
    subsumes_term(answer(_, _), Form),
    !,
    Form = answer(Value, Body),
    (own(answer/2) -> Goal = Form ; Goal = Body).
query(Form, [], yes, Form) :- !.
query(Form, [_=Value], Value, Form) :- !.
query(Form, Names, Values, Form) :-
    maplist(arg(2), Names, Values).

% A misspelt goal is an error even if the one before it fails.
vet_unreached(Form) :-
    forall((sub_term(Term, Form), subsumes_term((_, _), Term), \+ ground(Term)), vetted(Term, _)).

answer(Found, Listed, _{count: Count, digest: Digest, values: Texts}) :-
    maplist(number_variables, Found),
    sort(Found, Values),
    length(Values, Count),
    variant_sha1(Values, Digest),
    findall(Text, (limit(Listed, member(Value, Values)), value_text(Value, Text)), Texts).

number_variables(Term) :-
    numbervars(Term, 0, _, [singletons(true), attvar(bind)]).

value_text(Value, Text) :-
    format(string(Whole), "~W", [Value, [numbervars(true), max_depth(20)]]),
    (sub_string(Whole, 0, 500, _, Text) -> true ; Text = Whole).

failure(error(existence_error(procedure, Called), _), Reply) :-
    strip_module(Called, _, Goal),
    (Goal = Name/Arity -> true ; functor(Goal, Name, Arity)),
    atom_string(Name, Text),
    (current_predicate(system:Name/Arity) -> Sort = forbidden ; Sort = unknown),
    dict_pairs(Reply, _, [Sort-[Text, Arity]]).
failure(error(permission_error(call, sandboxed, Called), _), _{forbidden: [Text, Arity]}) :-
    strip_module(Called, _, Goal),
    functor(Goal, Name, Arity),
    atom_string(Name, Text).
failure(time_limit_exceeded, _{limit: "time"}).
failure(error(resource_error(_), _), _{limit: "memory"}).
failure(Error, _{error: Text}) :-
    (Error = error(Formal, _) -> message_to_text(error(Formal, _), Text) ; term_string(Error, Text)).

message_to_text(Message, Text) :-
    phrase(prolog:translate_message(Message), Lines),
    with_output_to(string(Printed), print_message_lines(current_output, '', Lines)),
    normalize_space(string(Text), Printed).
