% Loads the user's facts and rules into the module kb, and decides which goals may run on them.
%
% library(sandbox) alone is both too strict and too lax. It refuses rules that build a goal and then call it, so such
% calls are rewritten on loading to go through guarded/1, which vets the goal once it is known. And it lets a goal
% assert, sleep or load libraries, so a built-in must also be a connective, or one that the user's own rules name.

:- module(tutee_guard, [load_facts/1, own/1, guarded/1, vetted/2]).
:- use_module(library(sandbox)).
:- use_module(library(aggregate), []).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(occurs)).
:- dynamic own/1, refused/2, named_by_rules/1.

load_facts(Source) :-
    open_string(Source, Stream),
    setup_call_cleanup(
        asserta((user:term_expansion(Rule, Guarded) :- tutee_guard:guarded_rule(Rule, Guarded)), Hook),
        load_files(kb:facts, [stream(Stream), sandboxed(true)]),
        erase(Hook)),
    forall(defined_by_user(Predicate), assertz(own(Predicate))),
    forall(
        (own(Name/Arity), functor(Head, Name, Arity)),
        catch(safe_goal(kb:Head), Error, assertz(refused(Name/Arity, Error)))).

defined_by_user(Name/Arity) :-
    (Module = kb ; source_file_property(facts, module(Module))),
    current_predicate(Module:Name/Arity),
    \+ sub_atom(Name, 0, _, _, $),
    functor(Head, Name, Arity),
    predicate_property(kb:Head, implementation_module(Module)).

guarded_rule((Head :- Body), (Head :- Guarded)) :-
    prolog_load_context(source, facts),
    forall((sub_term(Term, Body), callable(Term), functor(Term, Name, _)), assertz(named_by_rules(Name))),
    guarded_body(Body, Guarded).

guarded_body(Goal, Guarded) :-
    (   nonvar(Goal), Goal =.. [Control|Goals], memberchk(Control, [',', ;, ->, *->, \+])
    ->  maplist(guarded_body, Goals, Parts),
        Guarded =.. [Control|Parts]
    ;   (var(Goal) ; takes_goals(Goal))
    ->  Guarded = tutee_guard:guarded(Goal)
    ;   Guarded = Goal
    ).

takes_goals(Goal) :-  % Asked of another module: in kb it would import a library predicate that the user may yet define.
    predicate_property(tutee_probe:Goal, meta_predicate(Declared)),
    arg(_, Declared, Sort),
    (integer(Sort) ; Sort == (^)).

guarded(Goal) :-
    must_be(callable, Goal),
    vetted(Goal, Vetted),
    kb:Vetted.

:- multifile sandbox:safe_primitive/1.
sandbox:safe_primitive(tutee_guard:guarded(_)).

% vetted(+Goal, -Vetted): raises an error unless Goal may run. Parts that are not known yet are guarded in Vetted.
vetted(Goal, tutee_guard:guarded(Goal)) :- var(Goal), !.
vetted(Module:Goal, Vetted) :- Module == kb, !, vetted(Goal, Vetted).
vetted(Module:Goal, Module:Goal) :- Module == tutee_guard, subsumes_term(guarded(_), Goal), !.
vetted(Goal, Vetted) :-
    must_be(callable, Goal),
    functor(Goal, Name, Arity),
    (   own(Name/Arity)
    ->  (refused(Name/Arity, Error) -> throw(Error) ; Vetted = Goal)
    ;   connective(Name/Arity)
    ->  vetted_arguments(Goal, Vetted)
    ;   Name \== (:), named_by_rules(Name)
    ->  vetted_arguments(Goal, Vetted),
        safe_goal(kb:Vetted)
    ;   existence_error(procedure, Name/Arity)
    ).

vetted_arguments(Goal, Vetted) :-
    (   predicate_property(kb:Goal, meta_predicate(Declared))
    ->  Goal =.. [Name|Arguments],
        Declared =.. [_|Sorts],
        maplist(vetted_argument, Sorts, Arguments, Parts),
        Vetted =.. [Name|Parts]
    ;   Vetted = Goal
    ).

vetted_argument(0, Goal, Vetted) :- !, vetted(Goal, Vetted).
vetted_argument(^, Goal, Vetted) :-
    !,
    (   subsumes_term(_^_, Goal)
    ->  Goal = Free^Inner,
        Vetted = Free^Part,
        vetted_argument(^, Inner, Part)
    ;   vetted(Goal, Vetted)
    ).
vetted_argument(More, Closure, Closure) :-  % No connective takes one, so library(sandbox) sees it too.
    (   integer(More), strip_module(Closure, _, Plain), callable(Plain)
    ->  length(Added, More),
        Plain =.. Start,
        append(Start, Added, Whole),
        Goal =.. Whole,
        vetted(Goal, _)
    ;   true
    ).

connective(Predicate) :-
    memberchk(Predicate, [
        (',')/2, (;)/2, (->)/2, (\+)/1, not/1, call/1, once/1, true/0, fail/0, false/0,
        (=)/2, (\=)/2, (==)/2, (\==)/2, (@<)/2, (@>)/2, (@=<)/2, (@>=)/2, dif/2,
        (is)/2, (<)/2, (>)/2, (=<)/2, (>=)/2, (=:=)/2, (=\=)/2, between/3,
        findall/3, forall/2, setof/3, bagof/3, aggregate_all/3,
        member/2, memberchk/2, length/2, sort/2, msort/2, sum_list/2, max_list/2, min_list/2]).
