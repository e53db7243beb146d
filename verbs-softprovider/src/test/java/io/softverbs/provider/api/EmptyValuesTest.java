package io.softverbs.provider.api;

import static io.softverbs.provider.testing.Expect.assertSays;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.CalcOperation;
import io.softverbs.api.CalcType;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Opcode;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What the API's value objects say before they have been filled. */
class EmptyValuesTest {
    @Test
    void aCompletionThatNoPollHasFilledIsNoSuccess() {
        WorkCompletion empty = WorkCompletion.array(1)[0];
        for (WorkCompletion completion : List.of(new WorkCompletion(), empty, empty.copy())) {
            assertFalse(completion.isSuccess());
            assertNotEquals(CompletionStatus.SUCCESS, completion.status());
            assertSays(completion.explanation(), "empty");
            assertEquals(completion.explanation(), completion.toString());
        }
    }

    @OnInfiniBand
    void aFieldThatIsSetBeforeTheFirstOperationCounts(Rig rig) {
        Pair pair = rig.pair();
        pair.b().receive(1);
        pair.a().run(new SendRequest().immediate(7).send().signaled());
        assertEquals(7, pair.b().received(1).immediate());

        assertEquals(
                Opcode.RDMA_WRITE_WITH_IMM,
                new SendRequest().immediate(7).write(0, 0).opcode());
        assertEquals(
                Opcode.SEND_WITH_INVALIDATE,
                new SendRequest().invalidate(7).send().opcode());
        assertTrue(
                new SendRequest().calc(CalcOperation.ADD, CalcType.UINT).send().has(SendRequest.Field.CALC));
        assertTrue(new SendRequest().advanceBase().waitFor(pair.a().sends, 1).has(SendRequest.Field.ADVANCE_BASE));
    }

    @Test
    void anOperationClearsTheFieldsOfTheOneBeforeAndThoseThatItCannotTake() {
        assertEquals(Opcode.SEND, new SendRequest().send().immediate(7).send().opcode());
        assertEquals(0, new SendRequest().immediate(7).read(0, 0).fieldMask());
    }
}
